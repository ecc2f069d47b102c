package trellis.bench.attention;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import trellis.bench.kernels.AttentionShape;
import trellis.kernels.Attention;
import trellis.text.InputException;

/**
 * Self-attention over sentences whose lengths spread evenly from {@code shortest} to {@code
 * length}.
 */
public record Shape(
    int sentences, int length, int heads, int headSize, int keyHeads, int shortest) {
  private static final Pattern TEXT =
      Pattern.compile("(N)x(?:(N)-)?(N)x(N)(?::(N))?x(N)".replace("N", "\\d{1,8}"));
  private static final int MAX_LENGTH = 65_536;
  private static final int MAX_HEADS = 256;
  private static final int TOKENS = 8192;

  /** Its multiples' fractions spread evenly, and a peer's script can take the same ones. */
  private static final double GOLDEN = 0.6180339887498949;

  public Shape {
    if (!Attention.isHeadSize(headSize)) {
      throw new InputException("a head's size must be a multiple of 8 up to 256, not " + headSize);
    }
    if (sentences < 1
        || shortest < 1
        || shortest > length
        || heads < 1
        || length > MAX_LENGTH
        || heads > MAX_HEADS
        || (long) sentences * length * heads * headSize > 1 << 28) {
      throw new InputException(
          "a shape may have lengths from 1 to %s, 1 to %s heads, and 1 to 2^28 elements"
              .formatted(MAX_LENGTH, MAX_HEADS));
    }
    if (keyHeads < 1 || heads % keyHeads != 0) {
      throw new InputException(heads + " heads cannot share " + keyHeads + " heads of keys");
    }
  }

  /** Sentences of one length, and a head of keys for each head. */
  public Shape(int sentences, int length, int heads, int headSize) {
    this(sentences, length, heads, headSize, heads, length);
  }

  /**
   * Reads such as {@code 256x32x8x64} or {@code 256x8-64x8:2x64}; or a bare length, for 8,192
   * tokens in 8 heads of 64.
   */
  public static Shape parse(String text) {
    if (text.matches("\\d{1,8}")) {
      int length = Integer.parseInt(text);
      return new Shape(Math.max(1, TOKENS / Math.max(1, length)), length, 8, 64);
    }
    Matcher parts = TEXT.matcher(text);
    if (!parts.matches()) {
      throw new InputException(
          "'" + text + "' is neither a length nor SENTENCESxLENGTHxHEADSxSIZE, as in 256x32x8x64");
    }
    return new Shape(
        number(parts, 1),
        number(parts, 3),
        number(parts, 4),
        number(parts, 6),
        number(parts, parts.group(5) == null ? 4 : 5),
        number(parts, parts.group(2) == null ? 3 : 2));
  }

  private static int number(Matcher parts, int group) {
    return Integer.parseInt(parts.group(group));
  }

  static Shape of(List<Integer> sizes) {
    return new Shape(sizes.get(0), sizes.get(1), sizes.get(2), sizes.get(3));
  }

  List<Integer> sizes() {
    return List.of(sentences, length, heads, headSize);
  }

  AttentionShape batch(boolean causal) {
    List<Integer> lengths =
        IntStream.range(0, sentences)
            .mapToObj(s -> length - (int) (s * GOLDEN % 1 * (length - shortest + 1)))
            .toList();
    return new AttentionShape(lengths, lengths, heads, keyHeads, headSize, causal);
  }

  @Override
  public String toString() {
    return sentences
        + (shortest == length ? "x" : "x" + shortest + "-")
        + length
        + (keyHeads == heads ? "x" + heads : "x" + heads + ":" + keyHeads)
        + "x"
        + headSize;
  }
}
