package trellis.bench.attention;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import trellis.bench.kernels.AttentionBatch;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.DataType;
import trellis.text.InputException;

/**
 * Self-attention over sentences whose lengths spread evenly from {@code shortest} to {@code
 * length}. Decoding is always causal.
 */
public record Shape(
    int sentences, int shortest, int length, HeadShape heads, boolean causal, Features features) {
  private static final Pattern SIZES =
      Pattern.compile("(N)x(?:(N)-)?(N)x(N)(?::(N))?x(N)(?::(N))?".replace("N", "\\d{1,8}"));
  private static final Pattern OPTION =
      Pattern.compile("causal|fp8|decode(=[1-9]\\d{0,7})?|blocks=[1-9]\\d{0,7}");
  private static final int MAX_LENGTH = 131_072;
  private static final int TOKENS = 8192;

  /** Its multiples' fractions spread evenly, and a peer's script can take the same ones. */
  private static final double GOLDEN = 0.6180339887498949;

  public Shape {
    causal |= features.decodes();
    long width = (long) (features.decodes() ? heads.ofKeys() : heads.count()) * heads.size();
    if (sentences < 1
        || shortest < Math.max(1, features.queries())
        || shortest > length
        || length > MAX_LENGTH
        || (long) sentences * length * width > 1 << 30) {
      throw new InputException(
          "a shape may have lengths from %s to %s, and 1 to 2^30 elements"
              .formatted(Math.max(1, features.queries()), MAX_LENGTH));
    }
  }

  /** Sentences of one length, with no mask, and a head of keys for each head. */
  public Shape(int sentences, int length, int heads, int headSize) {
    this(sentences, length, length, new HeadShape(heads, heads, headSize), false, Features.NONE);
  }

  /**
   * Reads such as {@code 256x32x8x64} or {@code 16x2048-4096x32:8x128+decode+fp8}. A bare length
   * stands for 8,192 tokens in 8 heads of 64.
   */
  public static Shape parse(String text) {
    List<String> parts = List.of(text.split("\\+", -1));
    List<String> options = parts.subList(1, parts.size());
    String sizes = parts.getFirst();
    if (sizes.matches("\\d{1,8}")) {
      sizes = Math.max(1, TOKENS / Math.max(1, Integer.parseInt(sizes))) + "x" + sizes + "x8x64";
    }
    Matcher found = SIZES.matcher(sizes);
    if (!found.matches()) {
      throw new InputException(
          "'" + text + "' is neither a length nor SENTENCESxLENGTHxHEADSxSIZE, as in 256x32x8x64");
    }
    if (!options.stream().allMatch(OPTION.asMatchPredicate())) {
      throw new InputException(
          "'" + text + "' may end only in +causal, +decode, +decode=N, +fp8 and +blocks=N");
    }
    return new Shape(
        number(found, 1, 1),
        number(found, 2, 3),
        number(found, 3, 3),
        new HeadShape(
            number(found, 4, 4), number(found, 5, 4), number(found, 6, 6), number(found, 7, 6)),
        options.contains("causal"),
        new Features(value(options, "decode"), options.contains("fp8"), value(options, "blocks")));
  }

  private static int number(Matcher parts, int group, int ifAbsent) {
    return Integer.parseInt(parts.group(parts.group(group) == null ? ifAbsent : group));
  }

  /** 0 if the option is absent, and 1 if it has no value. */
  private static int value(List<String> options, String name) {
    return options.stream()
        .filter(option -> option.startsWith(name))
        .mapToInt(o -> o.equals(name) ? 1 : Integer.parseInt(o.substring(name.length() + 1)))
        .findFirst()
        .orElse(0);
  }

  static Shape of(List<Integer> sizes) {
    return new Shape(sizes.get(0), sizes.get(1), sizes.get(2), sizes.get(3));
  }

  /** The same under a causal mask. */
  public Shape masked() {
    return new Shape(sentences, shortest, length, heads, true, features);
  }

  List<Integer> sizes() {
    return List.of(sentences, length, heads.count(), heads.size());
  }

  /** The n-th of some numbers that spread evenly from 0 to below a bound. */
  static int spread(int n, int bound) {
    return (int) (n * GOLDEN % 1 * bound);
  }

  AttentionBatch batch() {
    List<Integer> lengths =
        IntStream.range(0, sentences)
            .mapToObj(s -> length - spread(s, length - shortest + 1))
            .toList();
    return heads.batch(lengths, lengths, causal);
  }

  /** {@code visible} is the share of the scores that hooks and lists of blocks leave. */
  Cost cost(DataType precision, boolean bothPasses, double visible) {
    AttentionBatch batch = batch();
    if (!features.decodes()) {
      Cost all = bothPasses ? batch.both(precision) : batch.forward(precision);
      return new Cost(all.bytes(), all.flops() * visible);
    }
    double entries = visible * AttentionBatch.total(batch.keys()) * heads.ofKeys();
    double perHead = heads.size() + heads.valueSize();
    double queries = (double) features.queries() * heads.count();
    return new Cost(
        perHead * (entries * (features.fp8() ? 1 : precision.bytes()))
            + perHead * sentences * queries * precision.bytes(),
        2 * perHead * entries / heads.ofKeys() * queries);
  }

  @Override
  public String toString() {
    return sentences
        + (shortest == length ? "x" : "x" + shortest + "-")
        + length
        + "x"
        + heads
        + (causal && !features.decodes() ? "+causal" : "")
        + features;
  }
}
