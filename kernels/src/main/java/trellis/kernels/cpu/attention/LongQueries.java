package trellis.kernels.cpu.attention;

import static jdk.incubator.vector.FloatVector.fromArray;
import static jdk.incubator.vector.VectorOperators.GT;
import static trellis.kernels.cpu.vector.Simd.FLOATS;
import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import jdk.incubator.vector.FloatVector;
import trellis.kernels.cpu.matmul.Tile;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.cpu.vector.Transposition;

/**
 * The forward pass for some queries of a long sequence, in all the heads that share their keys.
 *
 * <p>A few keys and values at a time are copied side by side, where they stay in the cache while
 * every query meets them. Queries, scores and outputs all have a lane for each query, so an online
 * softmax needs no sums across lanes.
 */
final class LongQueries {
  static final int WIDTH = Tile.COLUMNS;
  private static final int KEYS = 128;
  private static final float[] ZEROS = new float[WIDTH];

  private final QueryBlock.Operands in;
  private final Heads heads;
  private final ScoreRules rules;
  private final Scratch scratch;
  private final List<Lanes> pool = new ArrayList<>();
  private final float[] keys;
  private final float[] values;
  private final float[] scores = new float[KEYS * WIDTH];

  /** Up to WIDTH queries of one head, as columns, with their softmaxes so far. */
  private final class Lanes {
    final float[] q = new float[heads.size() * WIDTH];
    final float[] out = new float[heads.valueSize() * WIDTH];
    final float[] tops = new float[WIDTH];
    final float[] sums = new float[WIDTH];
    int head;
    int first;
    int count;
  }

  LongQueries(QueryBlock.Operands in, Heads heads, ScoreRules rules, Scratch scratch) {
    this.in = in;
    this.heads = heads;
    this.rules = rules;
    this.scratch = scratch;
    keys = new float[KEYS * heads.size()];
    values = new float[KEYS * heads.valueSize()];
  }

  /**
   * How many queries to take together: enough to repay the copies, and few enough to stay cached.
   */
  static int queriesAtOnce(Heads heads) {
    return heads.perKey() > 4 ? 64 : heads.perKey() > 1 ? 128 : 256;
  }

  /** Writes the outputs of a sequence's queries from {@code first} up to {@code end}. */
  void attend(SequencePair sequence, int keyHead, int first, int end, Floats out) {
    List<Lanes> all = start(sequence, keyHead, first, end);
    int keysEnd = rules.keysEnd(sequence.offset() + end - 1, sequence.keys());
    // Aligned, so that a query's bits do not depend on how its prompt was cut into chunks.
    int from = rules.firstKey(sequence.offset() + first) / KEYS * KEYS;
    for (; from < keysEnd; from += KEYS) {
      boolean isCopied = false;
      for (Lanes lanes : all) {
        ScoreRules.Tile tile =
            sequence.tile(rules, lanes.head, lanes.first, lanes.count, WIDTH, from, from + KEYS);
        if (tile.keys() > 0 && !rules.hidesAll(tile)) {
          if (!isCopied) {
            copy(sequence.firstKey() + from, Math.min(KEYS, keysEnd - from), keyHead);
            isCopied = true;
          }
          add(lanes, tile, tile.firstKey() - from);
        }
      }
    }
    all.forEach(lanes -> write(lanes, sequence.firstQuery() + lanes.first, out));
  }

  private List<Lanes> start(SequencePair sequence, int keyHead, int first, int end) {
    int used = 0;
    for (int head = keyHead * heads.perKey(); head < (keyHead + 1) * heads.perKey(); head++) {
      for (int from = first; from < end; from += WIDTH) {
        if (used == pool.size()) {
          pool.add(new Lanes());
        }
        Lanes lanes = pool.get(used++);
        lanes.head = head;
        lanes.first = from;
        lanes.count = Math.min(WIDTH, end - from);
        int row = sequence.firstQuery() + from;
        float[] columns =
            Transposition.of(
                in.q(), row, lanes.count, head * heads.size(), heads.size(), WIDTH, scratch);
        System.arraycopy(columns, 0, lanes.q, 0, lanes.q.length);
        Arrays.fill(lanes.out, 0);
        Arrays.fill(lanes.sums, 0);
        Arrays.fill(lanes.tops, -Float.MAX_VALUE);
      }
    }
    return pool.subList(0, used);
  }

  /** Copies some keys as rows, and their values as columns. */
  private void copy(int firstRow, int rows, int head) {
    int size = heads.size();
    for (int row = 0; row < rows; row++) {
      Spans.copy(in.k().data(), in.k().at(firstRow + row) + head * size, keys, row * size, size);
    }
    size = heads.valueSize();
    float[] columns = Transposition.of(in.v(), firstRow, rows, head * size, size, KEYS, scratch);
    System.arraycopy(columns, 0, values, 0, values.length);
  }

  /** Takes a tile's keys into the softmaxes. They start {@code skipped} rows into the copies. */
  private void add(Lanes lanes, ScoreRules.Tile tile, int skipped) {
    int size = heads.size();
    int valueSize = heads.valueSize();
    for (int key = 0; key < tile.keys(); key += Tile.ROWS) {
      Tile.multiply(
          tile.keys() - key,
          size,
          keys,
          (skipped + key) * size,
          size,
          1,
          lanes.q,
          0,
          ZEROS,
          0,
          0,
          scores,
          key * WIDTH,
          WIDTH);
    }
    rules.apply(tile, scores, null);
    for (int lane = 0; lane < WIDTH; lane += LANES) {
      raise(lanes, lane, tile.keys() * WIDTH, rules.unit());
      weigh(lanes, lane, tile.keys() * WIDTH, rules.unit());
    }
    for (int c = 0; c < valueSize; c += Tile.ROWS) {
      Tile.multiply(
          valueSize - c,
          tile.keys(),
          values,
          c * KEYS + skipped,
          KEYS,
          1,
          scores,
          0,
          lanes.out,
          c * WIDTH,
          WIDTH,
          lanes.out,
          c * WIDTH,
          WIDTH);
    }
  }

  /** Lifts one vector of the softmaxes to the new scores, and scales what they have summed. */
  private void raise(Lanes lanes, int lane, int length, float unit) {
    FloatVector before = fromArray(FLOATS, lanes.tops, lane);
    FloatVector top = fromArray(FLOATS, lanes.tops, lane);
    for (int i = lane; i < length; i += WIDTH) {
      FloatVector score = fromArray(FLOATS, scores, i);
      top = top.blend(score, score.compare(GT, top));
    }
    top.intoArray(lanes.tops, lane);
    FloatVector factor = Simd.exp(before.sub(top).mul(unit));
    fromArray(FLOATS, lanes.sums, lane).mul(factor).intoArray(lanes.sums, lane);
    for (int i = lane; i < lanes.out.length; i += WIDTH) {
      fromArray(FLOATS, lanes.out, i).mul(factor).intoArray(lanes.out, i);
    }
  }

  private void weigh(Lanes lanes, int lane, int length, float unit) {
    FloatVector top = fromArray(FLOATS, lanes.tops, lane);
    FloatVector sum = FloatVector.zero(FLOATS);
    for (int i = lane; i < length; i += WIDTH) {
      FloatVector weight = Simd.exp(fromArray(FLOATS, scores, i).sub(top).mul(unit));
      weight.intoArray(scores, i);
      sum = sum.add(weight);
    }
    sum.add(fromArray(FLOATS, lanes.sums, lane)).intoArray(lanes.sums, lane);
  }

  private void write(Lanes lanes, int firstRow, Floats out) {
    for (int lane = 0; lane < lanes.count; lane++) {
      float factor = lanes.sums[lane] == 0 ? 0 : 1 / lanes.sums[lane];
      int at = out.at(firstRow + lane) + lanes.head * heads.valueSize();
      for (int c = 0; c < heads.valueSize(); c++) {
        out.data()[at + c] = lanes.out[c * WIDTH + lane] * factor;
      }
    }
  }
}
