package trellis.bench.kernels;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;

/** A batch for attention: the length of each sequence of queries, and of keys. */
public record AttentionBatch(
    List<Integer> queries,
    List<Integer> keys,
    int heads,
    int keyHeads,
    int headSize,
    int valueSize,
    boolean causal) {
  /** Where lengths differ, training states a corpus's limit, far above what a batch holds. */
  private static final int CORPUS_LIMIT = 250;

  /** With a head of keys for each head. */
  public AttentionBatch(
      List<Integer> queries, List<Integer> keys, int heads, int headSize, boolean causal) {
    this(queries, keys, heads, heads, headSize, headSize, causal);
  }

  /** Self-attention over sentences of one length. */
  public static AttentionBatch equal(
      int sentences, int length, int heads, int headSize, boolean causal) {
    List<Integer> lengths = Collections.nCopies(sentences, length);
    return new AttentionBatch(lengths, lengths, heads, headSize, causal);
  }

  /** Self-attention over log-normal lengths, as in a corpus, with a tenth of the places empty. */
  static AttentionBatch ragged(int sentences, int meanLength, int heads, int headSize) {
    SplittableRandom random = new SplittableRandom(1);
    double deviation = 0.6;
    double median = meanLength * Math.exp(-deviation * deviation / 2);
    List<Integer> lengths =
        Stream.concat(
                Stream.generate(() -> median * Math.exp(deviation * random.nextGaussian()))
                    .map(length -> Math.clamp(Math.round(length), 1, CORPUS_LIMIT))
                    .limit(sentences),
                Collections.nCopies(sentences / 10, 0).stream())
            .toList();
    return new AttentionBatch(lengths, lengths, heads, headSize, false);
  }

  /** The same heads, for other sequences. */
  public AttentionBatch with(List<Integer> newQueries, List<Integer> newKeys, boolean isCausal) {
    return new AttentionBatch(newQueries, newKeys, heads, keyHeads, headSize, valueSize, isCausal);
  }

  public int headsPerKey() {
    return heads / keyHeads;
  }

  public int keyWidth() {
    return keyHeads * headSize;
  }

  public int width() {
    return heads * headSize;
  }

  public int valueWidth() {
    return keyHeads * valueSize;
  }

  public int outputWidth() {
    return heads * valueSize;
  }

  /** Where each of some packed sequences starts, and then where the last one ends. */
  public static int[] offsets(List<Integer> lengths) {
    int[] offsets = Stream.concat(Stream.of(0), lengths.stream()).mapToInt(n -> n).toArray();
    Arrays.parallelPrefix(offsets, Integer::sum);
    return offsets;
  }

  public static int total(List<Integer> lengths) {
    return lengths.stream().mapToInt(n -> n).sum();
  }

  /** Forward: reads Q, K and V, and writes the output. Two products. */
  public Cost forward(DataType type) {
    return new Cost(elements() * type.bytes(), flopsPerColumn() * (headSize + valueSize));
  }

  /** Backward adds: reads those three and one gradient, and writes three. Five products. */
  public Cost both(DataType type) {
    double output = (double) total(queries) * outputWidth();
    return new Cost(
        (3 * elements() - output) * type.bytes(),
        flopsPerColumn() * (4 * headSize + 3 * valueSize));
  }

  /** Those of Q, K, V and the output. */
  private double elements() {
    return (double) total(queries) * (width() + outputWidth())
        + (double) total(keys) * (keyWidth() + valueWidth());
  }

  private double flopsPerColumn() {
    double pairs = 0;
    for (int s = 0; s < queries.size(); s++) {
      pairs += (double) queries.get(s) * keys.get(s);
    }
    return (causal ? 1 : 2) * pairs * heads;
  }

  /** Both passes of some attention on this batch. */
  public Calls calls(Attention attention, Supply supply) {
    Attention.Backward backward = operands(supply, CORPUS_LIMIT, null);
    return Calls.of(() -> attention.run(forwardOf(backward)), () -> attention.run(backward));
  }

  /** The forward pass that comes before a backward one. */
  public static Attention.Forward forwardOf(Attention.Backward op) {
    return new Attention.Forward(op.layout(), op.in(), op.out(), op.statistics());
  }

  /** The backward pass, which holds the operands of both. Ragged sides state at least a limit. */
  public Attention.Backward operands(Supply supply, int limit, Attention.@Nullable Extras extras) {
    int rows = total(queries);
    int keyRows = total(keys);
    int width = width();
    Sequences ofQueries = sequences(supply, queries, limit);
    Sequences ofKeys = keys.equals(queries) ? ofQueries : sequences(supply, keys, limit);
    Layout layout = new Layout(ofQueries, ofKeys, heads, causal, null, extras);
    Operands in =
        new Operands(
            supply.input(rows, width),
            supply.input(keyRows, keyWidth()),
            supply.input(keyRows, valueWidth()));
    Matrix dOut = supply.upstream(rows, outputWidth());
    Matrix out = supply.output(rows, outputWidth());
    Matrix statistics = supply.output(DataType.F32, rows, heads);
    Matrix scratch = supply.output(DataType.F32, rows, heads);
    Operands gradients =
        new Operands(
            supply.output(rows, width),
            supply.output(keyRows, keyWidth()),
            supply.output(keyRows, valueWidth()));
    return new Attention.Backward(layout, in, out, statistics, dOut, gradients, scratch);
  }

  private static Sequences sequences(Supply supply, List<Integer> lengths, int limit) {
    int longest = Collections.max(lengths);
    return Sequences.packed(
        supply.constant(offsets(lengths)),
        longest == Collections.min(lengths) ? longest : Math.max(longest, limit));
  }
}
