package trellis.text.pretrained;

import it.unimi.dsi.fastutil.ints.IntList;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Pattern;

/** Finds added tokens, the leftmost and then the longest, and hands on the text between them. */
final class TokenFinder implements Segmenter {
  /**
   * Stands before a character at which no token may start. It is half of a surrogate pair, so no
   * text holds it alone.
   */
  static final char QUOTE = '\uDBFF';

  private static final Pattern WORD_CHARACTER =
      Pattern.compile("\\w", Pattern.UNICODE_CHARACTER_CLASS);

  private final List<AddedToken> tokens;
  private final PieceTrie contents;
  private final BitSet initials = new BitSet();
  private final Segmenter between;

  TokenFinder(List<AddedToken> tokens, Segmenter between) {
    this.tokens = tokens.stream().filter(token -> !token.content().isEmpty()).toList();
    this.between = between;
    contents = new PieceTrie(tokens.size());
    for (int i = 0; i < this.tokens.size(); i++) {
      contents.add(this.tokens.get(i).content(), i);
      initials.set(this.tokens.get(i).content().charAt(0));
    }
  }

  /** Whether some token starts with a character. */
  boolean mayStart(char c) {
    return initials.get(c);
  }

  @Override
  public void encode(String text, boolean first, IntList ids) {
    int done = 0;
    for (int at = 0; at < text.length() && !tokens.isEmpty(); ) {
      boolean starts = initials.get(text.charAt(at)) && (at == 0 || text.charAt(at - 1) != QUOTE);
      int end = starts ? contents.longest(text, at) : at;
      if (end == at) {
        at++;
        continue;
      }
      AddedToken token = tokens.get(contents.find(text, at, end));
      if (!token.singleWord() || standsAlone(text, at, end)) {
        int start = token.stripsLeft() ? Normalizers.beforeSpaces(text, done, at) : at;
        if (start > done) {
          between.encode(text.substring(done, start), first && done == 0, ids);
        }
        ids.add(token.id());
        done = token.stripsRight() ? Normalizers.afterSpaces(text, Math.max(done, end)) : end;
      }
      at = end;
    }
    if (done < text.length()) {
      between.encode(text.substring(done), first && done == 0, ids);
    }
  }

  private static boolean standsAlone(String text, int start, int end) {
    return (start == 0 || !isWordCharacter(text.codePointBefore(start)))
        && (end == text.length() || !isWordCharacter(text.codePointAt(end)));
  }

  private static boolean isWordCharacter(int c) {
    return WORD_CHARACTER.matcher(Character.toString(c)).matches();
  }
}
