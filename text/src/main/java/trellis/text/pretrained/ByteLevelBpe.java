package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The BPE of GPT-2 and BART, which merges a word's bytes, each written as a visible character. */
final class ByteLevelBpe implements Segmenter {
  private static final Pattern WORD =
      Pattern.compile(
          "'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
          Pattern.UNICODE_CHARACTER_CLASS);

  /** The character of each byte. One that Latin-1 does not show takes the next from U+0100. */
  private static final String LETTERS = letters();

  private final Map<String, Integer> ranks;
  private final boolean addsSpace;

  /** Each merge is two pieces with a space between them. */
  ByteLevelBpe(List<String> merges, boolean addsSpace) {
    this.addsSpace = addsSpace;
    ranks = HashMap.newHashMap(merges.size());
    for (int rank = 0; rank < merges.size(); rank++) {
      ranks.put(merges.get(rank), rank);
    }
  }

  private static String letters() {
    var letters = new StringBuilder();
    for (int value = 0, spare = 0x100; value < 0x100; value++) {
      boolean visible = (value > ' ' && value < 0x7F) || (value > 0xA0 && value != 0xAD);
      letters.append((char) (visible ? value : spare++));
    }
    return letters.toString();
  }

  @Override
  public List<String> segment(String line) {
    List<String> names = new ArrayList<>();
    boolean spaced = addsSpace && !line.isEmpty() && !line.startsWith(" ");
    for (Matcher words = WORD.matcher(spaced ? " " + line : line); words.find(); ) {
      var letters = new StringBuilder();
      for (byte value : words.group().getBytes(UTF_8)) {
        letters.append(LETTERS.charAt(value & 0xFF));
      }
      String word = letters.toString();
      int from = 0;
      for (int cut :
          PairMerger.cuts(word.length(), at -> at + 1, (a, b, c) -> score(word, a, b, c))) {
        names.add(word.substring(from, cut));
        from = cut;
      }
    }
    return names;
  }

  private float score(String word, int start, int middle, int end) {
    Integer rank = ranks.get(word.substring(start, middle) + " " + word.substring(middle, end));
    return rank == null ? Float.NaN : -rank;
  }

  @Override
  public byte[] spell(String piece) {
    byte[] bytes = new byte[piece.length()];
    for (int i = 0; i < bytes.length; i++) {
      int value = LETTERS.indexOf(piece.charAt(i));
      if (value < 0) {
        return piece.getBytes(UTF_8);
      }
      bytes[i] = (byte) value;
    }
    return bytes;
  }
}
