package trellis.pipeline.stretches;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Span;

/**
 * Finds what a text's translation must not change. Each family of field has a small grammar. At
 * each place, those that can start there are tried, and the longest reading wins. Sources and
 * outputs are read by the same grammars. Any thread may call it.
 */
public final class StretchScanner {
  /** A grammar, and the characters that it can start with. Of equal readings, the earlier wins. */
  private record Grammar(Kind kind, CharSet starts, Predicate<Cursor> reader) {
    Grammar(Kind kind, String starts, Predicate<Cursor> reader) {
      this(kind, CharSet.of(starts), reader);
    }
  }

  private static final Grammar DELIMITER = new Grammar(Kind.MARKUP, "*_~![", Markdown::delimiter);
  private static final Grammar LINK_END = new Grammar(Kind.MARKUP, "]", Markdown::linkEnd);

  private static final List<Grammar> COMMON =
      List.of(
          new Grammar(Kind.PLACEHOLDER, "%", PrintfFields::conversion),
          new Grammar(Kind.PLACEHOLDER, "%", PrintfFields::numbered),
          new Grammar(Kind.PLACEHOLDER, "%", PrintfFields::variable),
          new Grammar(Kind.PLACEHOLDER, "%", PrintfFields::sign),
          new Grammar(Kind.PLACEHOLDER, "{", BraceFields::field),
          new Grammar(Kind.PLACEHOLDER, "{", BraceFields::choice),
          new Grammar(Kind.PLACEHOLDER, "{<$%#", BraceFields::expression),
          new Grammar(Kind.BREAK, "{", BraceFields::selector),
          new Grammar(Kind.MARKUP, "{", BraceFields::override),
          new Grammar(Kind.PLACEHOLDER, "$", Names::dollarVariable),
          new Grammar(Kind.PLACEHOLDER, ":", Names::colonName),
          new Grammar(Kind.CHARACTER, "&\\", Escapes::character),
          new Grammar(Kind.PLACEHOLDER, "&", Escapes::entity),
          new Grammar(Kind.BREAK, "\\", Escapes::lineBreak),
          new Grammar(Kind.SYMBOL, "\\", Escapes::symbol),
          new Grammar(Kind.CODE, "\\", Escapes::command),
          new Grammar(Kind.MARKUP, "\\\033", Escapes::colour),
          new Grammar(Kind.TAG, "<", Tags::tag),
          new Grammar(Kind.CODE, "<", Tags::untranslatedElement),
          new Grammar(Kind.MARKUP, CharSet.SMALL.plus("<"), Tags::fragment),
          new Grammar(Kind.ADDRESS, CharSet.WORD.plus("<"), AddressFields::address),
          new Grammar(Kind.CODE, CharSet.DIGITS, AddressFields::ipv4),
          new Grammar(Kind.CODE, CharSet.HEX, AddressFields::colonGroups),
          new Grammar(Kind.CODE, "/~.$%", AddressFields::path),
          new Grammar(Kind.CODE, CharSet.LETTERS.plus("\\"), AddressFields::windowsPath),
          new Grammar(Kind.CODE, CharSet.WORD.plus("*."), AddressFields::file),
          new Grammar(Kind.CODE, "-", Names::option),
          new Grammar(Kind.CODE, "@#", Names::handle),
          new Grammar(Kind.CODE, "`", Names::backticks),
          new Grammar(Kind.CODE, CharSet.WORD, Names::identifier),
          new Grammar(Kind.CODE, CharSet.NAME_START, Names::call),
          new Grammar(Kind.CODE, CharSet.SMALL, Names::attribute),
          new Grammar(Kind.CODE, CharSet.HEX, Names::uuid),
          new Grammar(Kind.TIME, CharSet.DIGITS, NumberFields::date),
          new Grammar(Kind.TIME, CharSet.DIGITS, NumberFields::time),
          new Grammar(Kind.BREAK, "-=_*#~", Markdown::rule),
          DELIMITER,
          LINK_END);

  private static final Grammar LINE_MARK = new Grammar(Kind.BREAK, "", Markdown::lineMark);
  private static final Grammar CELL_BORDER = new Grammar(Kind.BREAK, "", c -> c.eat('|'));
  private static final Grammar EMOJI = new Grammar(Kind.SYMBOL, "", StretchScanner::emoji);

  /** A word is more than a word only if one of these follows its letters. */
  private static final CharSet AFTER_LETTERS = CharSet.DIGITS.plus("_.@:/\\-+='(");

  /** The grammars for each ASCII character, and last for any other letter. */
  private static final List<List<Grammar>> BY_START = new ArrayList<>();

  static {
    for (char c = 0; c <= 0x80; c++) {
      List<Grammar> starting = new ArrayList<>();
      for (Grammar grammar : COMMON) {
        if (c < 0x80 ? grammar.starts().has(c) : grammar.starts().anyLetter()) {
          starting.add(grammar);
        }
      }
      BY_START.add(starting);
    }
  }

  private final Grammar quantity;

  /** For text whose numbers are written as in some language. */
  public StretchScanner(Numbers language) {
    quantity = new Grammar(Kind.NUMBER, "", new NumberFields(language)::quantity);
  }

  /**
   * The stretches of a source, in order.
   *
   * @param spans what is known to be protected. No grammar reads into one
   */
  public List<Stretch> ofSource(String text, List<Span> spans) {
    return new Scan(text, Tags.closedIn(text), /* lineMarks= */ true)
        .all(MarkedSpans.stretches(text, spans));
  }

  /**
   * The stretches of a sentence's translation, in order.
   *
   * @param known those that were found by their spelling
   * @param sourceTags the names of the source's paired tags, which count as tags here too
   */
  public List<Stretch> ofOutput(String text, List<Stretch> known, Set<String> sourceTags) {
    Set<String> closed = Tags.closedIn(text);
    if (!sourceTags.isEmpty()) {
      closed = new HashSet<>(closed);
      closed.addAll(sourceTags);
    }
    return new Scan(text, closed, /* lineMarks= */ false).all(known);
  }

  /** One emoji, with all that joins or modifies it. */
  private static boolean emoji(Cursor c) {
    int first = c.text.codePointAt(c.at);
    char next = c.peek(Character.charCount(first));
    if (!(first > 0x22FF && Character.isExtendedPictographic(first))
        && !Character.isEmojiPresentation(first)
        && !(Character.isEmoji(first) && (next == 0xFE0F || next == 0x20E3))) {
      return false;
    }
    Matcher cluster = Clusters.NEXT.matcher(c.text).region(c.at, c.limit);
    c.at = cluster.lookingAt() ? cluster.end() : c.at;
    return true;
  }

  private static final class Clusters {
    static final Pattern NEXT = Pattern.compile("\\X");
  }

  /** One pass over one text. */
  private final class Scan {
    private final Cursor c;
    private final Set<String> pairedTags;
    private final boolean lineMarks;
    private final List<Stretch> found = new ArrayList<>();
    private final BitSet delimiters = new BitSet();
    private boolean atLineStart = true;
    private boolean inTable;

    /** The longest reading at the present place. */
    private @Nullable Grammar best;

    private int bestEnd;

    Scan(String text, Set<String> pairedTags, boolean lineMarks) {
      c = new Cursor(text);
      this.pairedTags = pairedTags;
      this.lineMarks = lineMarks;
    }

    List<Stretch> all(List<Stretch> known) {
      for (Stretch stretch : known) {
        readUpTo(stretch.start());
        found.add(stretch);
        c.at = c.floor = stretch.end();
        atLineStart = false;
      }
      readUpTo(c.text.length());
      Tags.pair(found);
      return delimiters.isEmpty() ? found : Markdown.paired(c.text, found, delimiters);
    }

    private void readUpTo(int limit) {
      c.limit = limit;
      while (c.at < limit) {
        char first = c.peek();
        if (CharSet.SPACES.has(first)) {
          atLineStart |= first == '\n';
          c.at++;
        } else {
          readOne(first);
        }
      }
    }

    private void readOne(char first) {
      int start = c.at;
      int wordEnd = start;
      while (Character.isLetter(c.charAt(wordEnd)) && CharSet.WORD.has(c.charAt(wordEnd))) {
        wordEnd++;
      }
      best = null;
      bestEnd = start;
      if (lineMarks && wordEnd == start) {
        inTable = atLineStart ? first == '|' : inTable;
        tryIf(atLineStart, LINE_MARK);
        tryIf(inTable, CELL_BORDER);
      }
      atLineStart = LINE_MARK.equals(best);
      // Most words are only words, and no grammar need see them.
      if (wordEnd == start || (AFTER_LETTERS.has(c.charAt(wordEnd)) && mayGoOn(wordEnd))) {
        if (first < 0x80 || CharSet.WORD.has(first)) {
          BY_START.get(Math.min(first, 0x80)).forEach(grammar -> tryIf(true, grammar));
        }
        tryIf(wordEnd == start && first != '.' && first != ',', quantity);
      }
      tryIf(first >= 0x80 || c.peek(1) >= 0x20E3, EMOJI);
      if (best == null) {
        c.at = Math.max(wordEnd, start + 1);
        return;
      }
      String text = c.text.substring(start, bestEnd);
      boolean delimits = DELIMITER.equals(best) || LINK_END.equals(best);
      delimiters.set(found.size(), delimits);
      found.add(new Stretch(best.kind(), start, text));
      atLineStart |= text.equals("\\n");
      c.at = bestEnd;
      // What follows an escaped letter is more of its word.
      c.floor = best.kind() == Kind.CHARACTER ? c.floor : bestEnd;
    }

    private boolean mayGoOn(int wordEnd) {
      return CharSet.DIGITS.has(c.charAt(wordEnd)) || c.charAt(wordEnd + 1) > ' ';
    }

    private void tryIf(boolean possible, Grammar grammar) {
      int start = c.at;
      if (possible
          && grammar.reader().test(c)
          && c.at > bestEnd
          && (grammar.kind() != Kind.TAG
              || Tags.isTag(c.text.substring(start, c.at), pairedTags))) {
        best = grammar;
        bestEnd = c.at;
      }
      c.at = start;
    }
  }
}
