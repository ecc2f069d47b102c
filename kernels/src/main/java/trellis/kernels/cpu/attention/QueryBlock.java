package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.GT;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.Arrays;
import jdk.incubator.vector.FloatVector;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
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
  private final int size;
  private final float scale;
  private final Scratch scratch;
  private final int headsPerKey;
  private int column;
  private int keyColumn;
  private int firstQuery;
  private int queries;
  private int firstKey;
  private int keys;

  QueryBlock(Operands in, int headSize, Scratch scratch) {
    this.in = in;
    this.scratch = scratch;
    size = headSize;
    headsPerKey = in.q().columns() / in.k().columns();
    scale = (float) (1 / Math.sqrt(headSize));
  }

  void select(int head, int firstQuery, int queries, int firstKey, int keys) {
    column = head * size;
    keyColumn = head / headsPerKey * size;
    this.firstQuery = firstQuery;
    this.queries = queries;
    this.firstKey = firstKey;
    this.keys = keys;
  }

  /**
   * Writes the block's outputs.
   *
   * @param seenByAll how many keys the first query sees. Each later query sees one more
   */
  void forward(int seenByAll, Floats out) {
    sum(true, probabilities(seenByAll), in.v(), out, false);
  }

  /**
   * Writes the queries' gradients, and adds to the keys' and the values'. The first block of the
   * first head that shares those overwrites them.
   */
  void backward(int seenByAll, Floats dOut, Operands gradients, boolean isFirstOfHead) {
    boolean accumulate = !isFirstOfHead || column != keyColumn * headsPerKey;
    float[] p = probabilities(seenByAll);
    float[] dScores = dots(in.v(), dOut, 3);
    throughSoftmax(p, dScores, keys * LANES, scale);
    sum(true, dScores, in.k(), gradients.q(), false);
    sum(false, dScores, in.q(), gradients.k(), accumulate);
    sum(false, p, dOut, gradients.v(), accumulate);
  }

  private float[] probabilities(int seenByAll) {
    float[] scores = dots(in.k(), in.q(), 2);
    for (int key = seenByAll; key < keys; key++) {
      Arrays.fill(scores, key * LANES, key * LANES + key - seenByAll + 1, Float.NEGATIVE_INFINITY);
    }
    softmax(scores, keys * LANES, scale);
    return scores;
  }

  /** The dot product of each key's row of one matrix with each query's row of another. */
  private float[] dots(Floats byKey, Floats byQuery, int scratchNumber) {
    float[] columns = Transposition.of(byQuery, firstQuery, queries, column, size, LANES, scratch);
    float[] out = scratch.floats(scratchNumber, (keys + HeadTiles.ROWS) * LANES);
    for (int key = 0; key < keys; key += HeadTiles.ROWS) {
      int at = byKey.at(firstKey + key) + keyColumn;
      HeadTiles.dots(
          keys - key - 1, size, byKey.data(), at, byKey.stride(), columns, out, key * LANES);
    }
    return out;
  }

  /** Sums rows of x under weights [keys, LANES]: for each query over the keys, or the reverse. */
  private void sum(boolean overKeys, float[] weights, Floats x, Floats out, boolean accumulate) {
    int rows = overKeys ? queries : keys;
    int depth = overKeys ? keys : queries;
    int stride = overKeys ? 1 : LANES;
    int step = overKeys ? LANES : 1;
    int xAt = overKeys ? x.at(firstKey) + keyColumn : x.at(firstQuery) + column;
    int outAt = overKeys ? out.at(firstQuery) + column : out.at(firstKey) + keyColumn;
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

  private static void softmax(float[] scores, int length, float scale) {
    FloatVector max = FloatVector.broadcast(FLOATS, Float.NEGATIVE_INFINITY);
    for (int i = 0; i < length; i += LANES) {
      FloatVector score = fromArray(FLOATS, scores, i);
      max = max.blend(score, score.compare(GT, max));
    }
    FloatVector sum = FloatVector.zero(FLOATS);
    for (int i = 0; i < length; i += LANES) {
      FloatVector power = Simd.exp(fromArray(FLOATS, scores, i).sub(max).mul(scale));
      power.intoArray(scores, i);
      sum = sum.add(power);
    }
    FloatVector inverse = FloatVector.broadcast(FLOATS, 1f).div(sum);
    for (int i = 0; i < length; i += LANES) {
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
