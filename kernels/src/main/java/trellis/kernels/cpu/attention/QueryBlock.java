package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.GT;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.attention.ScoreRules.Tile;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.cpu.vector.Transposition;

/**
 * Attention for as many queries of one head as a vector has lanes.
 *
 * <p>Scores are held as [keys, LANES], a lane for each query. So the softmax needs no sums across
 * lanes, keys and values are read where they lie, and memory grows only with the number of keys.
 * The backward pass computes the probabilities again, which costs less than fetching them.
 */
final class QueryBlock {
  /** Queries, keys and values, or their gradients. */
  record Operands(Floats q, Floats k, Floats v) {}

  private final Operands in;
  private final Heads heads;
  private final ScoreRules rules;
  private final Scratch scratch;
  private final float[] totals = new float[2 * LANES];
  private float[] slopes = {};
  private boolean hasKeyGradients;

  QueryBlock(Operands in, Heads heads, ScoreRules rules, Scratch scratch) {
    this.in = in;
    this.heads = heads;
    this.rules = rules;
    this.scratch = scratch;
  }

  /** Writes a tile's outputs. */
  void forward(SequencePair sequence, Tile tile, Floats out) {
    int firstKey = sequence.firstKey() + tile.firstKey();
    float[] p = probabilities(tile, firstKey, null);
    sum(tile, firstKey, true, p, heads.valueSize(), in.v(), out, false);
  }

  /** Comes before the first tile of the heads that share some keys. */
  void startKeys() {
    hasKeyGradients = false;
  }

  /** Comes after their last tile, if they had any. */
  void finishKeys(SequencePair sequence, int keyHead, Operands gradients) {
    if (!hasKeyGradients) {
      clearKeys(sequence, keyHead, 0, sequence.keys(), gradients);
    }
  }

  /** Writes the gradients of a tile's queries, and adds to those of the keys and the values. */
  void backward(SequencePair sequence, Tile tile, Floats dOut, Operands gradients) {
    boolean accumulate = hasKeyGradients;
    if (!accumulate) {
      // The first tile overwrites the keys that it sees, which are most often all.
      int keyHead = tile.head() / heads.perKey();
      clearKeys(sequence, keyHead, 0, tile.firstKey(), gradients);
      clearKeys(sequence, keyHead, tile.firstKey() + tile.keys(), sequence.keys(), gradients);
      hasKeyGradients = true;
    }
    int firstKey = sequence.firstKey() + tile.firstKey();
    int length = tile.keys() * LANES;
    if (rules.isCapped() && slopes.length < length) {
      slopes = new float[length];
    }
    float[] p = probabilities(tile, firstKey, slopes);
    float[] dScores = dots(tile, firstKey, heads.valueSize(), in.v(), dOut, 3);
    throughSoftmax(p, dScores, length, rules.scale());
    if (rules.isCapped()) {
      Spans.multiply(dScores, 0, slopes, 0, dScores, 0, length);
    }
    sum(tile, firstKey, true, dScores, heads.size(), in.k(), gradients.q(), false);
    sum(tile, firstKey, false, dScores, heads.size(), in.q(), gradients.k(), accumulate);
    sum(tile, firstKey, false, p, heads.valueSize(), dOut, gradients.v(), accumulate);
  }

  /** Adds a tile's share to the gradient of its head's relative bias. */
  void sumByBucket(SequencePair sequence, Tile tile, Floats dOut, double[] sums) {
    int firstKey = sequence.firstKey() + tile.firstKey();
    float[] p = probabilities(tile, firstKey, null);
    float[] dScores = dots(tile, firstKey, heads.valueSize(), in.v(), dOut, 3);
    throughSoftmax(p, dScores, tile.keys() * LANES, 1);
    rules.sumByBucket(tile, dScores, sums);
  }

  private void clearKeys(SequencePair sequence, int keyHead, int first, int end, Operands d) {
    for (int row = sequence.firstKey() + first; row < sequence.firstKey() + end; row++) {
      int at = d.k().at(row) + keyHead * heads.size();
      Arrays.fill(d.k().data(), at, at + heads.size(), 0);
      at = d.v().at(row) + keyHead * heads.valueSize();
      Arrays.fill(d.v().data(), at, at + heads.valueSize(), 0);
    }
  }

  private float[] probabilities(Tile tile, int firstKey, float @Nullable [] capSlopes) {
    float[] scores = dots(tile, firstKey, heads.size(), in.k(), in.q(), 2);
    rules.apply(tile, scores, capSlopes);
    softmax(scores, 0, tile.keys() * LANES, rules.unit(), totals);
    return scores;
  }

  /** The dot product of each key's row of one matrix with each query's row of another. */
  private float[] dots(
      Tile tile, int firstKey, int size, Floats byKey, Floats byQuery, int scratchNumber) {
    float[] columns =
        Transposition.of(
            byQuery, tile.row(), tile.queries(), tile.head() * size, size, LANES, scratch);
    int keys = tile.keys();
    int keyColumn = tile.head() / heads.perKey() * size;
    float[] out = scratch.floats(scratchNumber, (keys + HeadTiles.ROWS) * LANES);
    for (int key = 0; key < keys; key += HeadTiles.ROWS) {
      int at = byKey.at(firstKey + key) + keyColumn;
      HeadTiles.dots(
          keys - key - 1, size, byKey.data(), at, byKey.stride(), columns, out, key * LANES);
    }
    return out;
  }

  /** Sums rows of x under weights [keys, LANES]: for each query over the keys, or the reverse. */
  private void sum(
      Tile tile,
      int firstKey,
      boolean overKeys,
      float[] weights,
      int size,
      Floats x,
      Floats out,
      boolean accumulate) {
    int column = tile.head() * size;
    int keyColumn = tile.head() / heads.perKey() * size;
    int rows = overKeys ? tile.queries() : tile.keys();
    int depth = overKeys ? tile.keys() : tile.queries();
    int stride = overKeys ? 1 : LANES;
    int step = overKeys ? LANES : 1;
    int xAt = overKeys ? x.at(firstKey) + keyColumn : x.at(tile.row()) + column;
    int outAt = overKeys ? out.at(tile.row()) + column : out.at(firstKey) + keyColumn;
    for (int row = 0; row < rows; row += HeadTiles.SUMMED_ROWS) {
      for (int c = 0; c < size; c += HeadTiles.COLUMNS) {
        HeadTiles.weightedSums(
            rows - row - 1,
            Math.min(LANES, size - c - LANES),
            depth,
            weights,
            row * stride,
            stride,
            step,
            x.data(),
            xAt + c,
            x.stride(),
            out.data(),
            outAt + row * out.stride() + c,
            out.stride(),
            accumulate);
      }
    }
  }

  /** Takes each lane's softmax. {@code totals} receives the greatest scores, and then the sums. */
  static void softmax(float[] scores, int at, int length, float scale, float[] totals) {
    FloatVector max = FloatVector.broadcast(FLOATS, -Float.MAX_VALUE); // Finite, if all are hidden.
    for (int i = at; i < at + length; i += LANES) {
      FloatVector score = fromArray(FLOATS, scores, i);
      max = max.blend(score, score.compare(GT, max));
    }
    FloatVector sum = FloatVector.zero(FLOATS);
    for (int i = at; i < at + length; i += LANES) {
      FloatVector power = Simd.exp(fromArray(FLOATS, scores, i).sub(max).mul(scale));
      power.intoArray(scores, i);
      sum = sum.add(power);
    }
    max.intoArray(totals, 0);
    sum.intoArray(totals, LANES);
    FloatVector inverse = FloatVector.broadcast(FLOATS, 1f).div(sum).blend(0, sum.eq(0));
    for (int i = at; i < at + length; i += LANES) {
      fromArray(FLOATS, scores, i).mul(inverse).intoArray(scores, i);
    }
  }

  /** Turns the probabilities' gradients into the unscaled scores'. */
  private static void throughSoftmax(float[] p, float[] d, int length, float scale) {
    FloatVector mean = FloatVector.zero(FLOATS);
    for (int i = 0; i < length; i += LANES) {
      mean = fromArray(FLOATS, p, i).fma(fromArray(FLOATS, d, i), mean);
    }
    for (int i = 0; i < length; i += LANES) {
      fromArray(FLOATS, d, i).sub(mean).mul(fromArray(FLOATS, p, i)).mul(scale).intoArray(d, i);
    }
  }
}
