package trellis.kernels.cpu.attention;

import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Matrix;
import trellis.kernels.Scoring;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Spans;

/** Turns dot products into scores, by a pass's scoring and its masks. Threads may share it. */
final class ScoreRules {
  /** No tile has more lanes. */
  private static final int MARGIN = LongQueries.WIDTH;

  /** For each key from the farthest ahead of its query to the farthest behind, and the margins. */
  private static final Map<Scoring.Buckets, int[]> BUCKETS = new ConcurrentHashMap<>();

  /**
   * Scores that are held as [keys, lanes], a lane for each of some neighbouring queries of a head.
   *
   * @param row the first query's
   * @param position that query's
   * @param firstKey a position
   */
  record Tile(int head, int row, int position, int queries, int lanes, int firstKey, int keys) {}

  private final Scoring scoring;
  private final boolean causal;
  private final float scale;
  private final int heads;
  private final int[] buckets;
  private final float[] biases;
  private final @Nullable VisibleBlocks blocks;
  private final @Nullable Ints lists;

  ScoreRules(Context cpu, Scoring scoring, boolean causal, @Nullable Extras extras, Heads heads) {
    this.scoring = scoring;
    this.causal = causal;
    this.heads = heads.count();
    scale = scoring.scaleFor(heads.size());
    blocks = Extras.orNone(extras).blocks();
    lists = blocks == null ? null : cpu.ints(blocks.lists());
    Scoring.Buckets kind = scoring.buckets();
    buckets = kind == null ? new int[0] : BUCKETS.computeIfAbsent(kind, ScoreRules::byDistance);
    biases = new float[heads.count() * buckets.length];
    Matrix bias = Extras.orNone(extras).bias();
    if (bias != null) {
      Floats table = cpu.input(bias);
      for (int head = 0, at = 0; head < heads.count(); head++) {
        for (int bucket : buckets) {
          biases[at++] = table.get(head, bucket);
        }
      }
    }
  }

  private static int[] byDistance(Scoring.Buckets kind) {
    int reach = kind.maxDistance() + MARGIN;
    return IntStream.rangeClosed(-reach, reach).map(behind -> kind.of(-behind)).toArray();
  }

  /** Where a key that lies so far behind its query is listed. A tile's lanes follow on from it. */
  private int index(int behind) {
    return Math.clamp(behind + (long) (buckets.length / 2), 0, buckets.length - MARGIN);
  }

  /** The factor of a dot product in its score's gradient. */
  float scale() {
    return scale;
  }

  /** What a softmax must still multiply scores by. A dot product alone is never scaled first. */
  float unit() {
    return scoring.changesScores() ? 1 : scale;
  }

  /** The first key that a query may see. */
  int firstKey(int position) {
    return scoring.window() == 0 ? 0 : Math.max(0, position - scoring.window() + 1);
  }

  /** The end of those that it may see, of so many. */
  int keysEnd(int position, int keys) {
    int ahead = causal ? 1 : scoring.window();
    return ahead == 0 ? keys : Math.clamp((long) position + ahead, 0, keys);
  }

  boolean hasBlocks() {
    return blocks != null;
  }

  boolean isCapped() {
    return scoring.softCap() > 0;
  }

  /**
   * Turns a tile's dot products into scores, with minus infinity for the hidden ones.
   *
   * @param slopes receives the soft cap's, if there is one
   */
  void apply(Tile tile, float[] scores, float @Nullable [] slopes) {
    int lanes = tile.lanes();
    cap(scores, 0, tile.keys() * lanes, slopes);
    int behind = tile.position() - tile.firstKey();
    for (int key = 0; buckets.length > 0 && key < tile.keys(); key++) {
      int at = tile.head() * buckets.length + index(behind - key);
      Spans.add(scores, key * lanes, biases, at, scores, key * lanes, lanes);
    }
    int ahead = causal ? 1 : scoring.window();
    for (int key = Math.max(0, behind + ahead); ahead > 0 && key < tile.keys(); key++) {
      hide(scores, key * lanes, Math.min(lanes, key - behind - ahead + 1));
    }
    int window = scoring.window();
    for (int key = 0; window > 0 && key < Math.min(tile.keys(), behind + lanes - window); key++) {
      int seeing = Math.max(0, key - behind + window);
      hide(scores, key * lanes + seeing, lanes - seeing);
    }
    if (blocks != null) {
      hideUnlisted(tile, scores, blocks.size());
    }
  }

  /**
   * After {@link #cap}, adds one query's bias to its scores of n neighbouring keys, which lie
   * {@code step} apart, and hides those outside its window.
   */
  void place(int head, int position, int firstKey, float[] scores, int at, int step, int n) {
    for (int key = 0; buckets.length > 0 && key < n; key++) {
      scores[at + key * step] += biases[head * buckets.length + index(position - firstKey - key)];
    }
    for (int key = 0; key < Math.min(n, firstKey(position) - firstKey); key++) {
      scores[at + key * step] = Float.NEGATIVE_INFINITY;
    }
  }

  /** Scales scores that are more than dot products, and caps them: tanh(x) is 2 σ(2x) - 1. */
  void cap(float[] scores, int at, int n, float @Nullable [] slopes) {
    float cap = scoring.softCap();
    if (cap == 0) {
      if (scoring.changesScores()) {
        Spans.affine(scores, at, scale, 0, scores, at, n);
      }
      return;
    }
    Spans.affine(scores, at, 2 * scale / cap, 0, scores, at, n);
    Spans.sigmoid(scores, at, scores, at, n);
    Spans.affine(scores, at, 2 * cap, -cap, scores, at, n);
    if (slopes != null) {
      Spans.multiply(scores, at, scores, at, slopes, at, n);
      Spans.affine(slopes, at, -1 / (cap * cap), 1, slopes, at, n);
    }
  }

  private static void hide(float[] scores, int at, int n) {
    Arrays.fill(scores, at, at + n, Float.NEGATIVE_INFINITY);
  }

  private void hideUnlisted(Tile tile, float[] scores, int size) {
    for (int from = 0, to; from < tile.keys(); from = to) {
      int block = (tile.firstKey() + from) / size;
      to = Math.min(tile.keys(), (block + 1) * size - tile.firstKey());
      for (int lane = 0; lane < tile.queries(); lane++) {
        boolean isHidden = !lists(tile.head(), tile.row() + lane, block, block);
        for (int key = from; isHidden && key < to; key++) {
          scores[key * tile.lanes() + lane] = Float.NEGATIVE_INFINITY;
        }
      }
    }
  }

  /** Whether the lists of blocks hide all of a tile. */
  boolean hidesAll(Tile tile) {
    if (blocks == null) {
      return false;
    }
    int first = tile.firstKey() / blocks.size();
    int last = (tile.firstKey() + tile.keys() - 1) / blocks.size();
    return IntStream.range(tile.row(), tile.row() + tile.queries())
        .noneMatch(row -> lists(tile.head(), row, first, last));
  }

  /** Whether a query lists any block from the first to the last. */
  private boolean lists(int head, int row, int first, int last) {
    if (blocks == null || lists == null) {
      return true;
    }
    int from = head * blocks.count() / heads * blocks.length();
    for (int n = from; n < from + blocks.length(); n++) {
      if (lists.get(row, n) >= first && lists.get(row, n) <= last) {
        return true;
      }
    }
    return false;
  }

  /** Adds the gradient of each score of a tile to its bucket's. */
  void sumByBucket(Tile tile, float[] dScores, double[] sums) {
    for (int key = 0; key < tile.keys(); key++) {
      int at = index(tile.position() - tile.firstKey() - key);
      for (int lane = 0; lane < tile.queries(); lane++) {
        sums[buckets[at + lane]] += dScores[key * tile.lanes() + lane];
      }
    }
  }
}
