package trellis.kernels.cpu.attention;

import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * Attention of some rows of a step to the same entries of a cache. All the queries that share a
 * head of keys, over those rows, get a lane each, so that a key is read once for all of them.
 *
 * <p>Entries are read whole and in order, a few at a time, and widened to floats that stay in the
 * core's cache.
 */
final class GroupedQueries {
  private static final int STAGED = 32;
  private static final int SUMMED = Math.min(LANES, HeadTiles.SUMMED_ROWS);

  /**
   * A row of the queries, and where its results go.
   *
   * @param outRow of {@code out} and of the totals
   */
  record Member(int row, int position, Floats out, int outRow, @Nullable Floats totals) {}

  private final Floats q;
  private final CacheRows keys;
  private final CacheRows values;
  private final Heads heads;
  private final Heads filled;
  private final ScoreRules rules;
  private final Scratch scratch;
  private final float[] totals = new float[2 * LANES];
  private List<Integer> lastRows = List.of();
  private float[][] lastColumns = {};

  /** The heads of {@code q} are filled. */
  GroupedQueries(
      Floats q, CacheRows keys, CacheRows values, Heads heads, ScoreRules rules, Scratch scratch) {
    this.q = q;
    this.keys = keys;
    this.values = values;
    this.heads = heads;
    this.rules = rules;
    this.scratch = scratch;
    filled = heads.filled();
  }

  /** As {@link SingleQuery#attend} for each member, over so many entries from some position. */
  void attend(List<Member> members, int[] entries, int count, int firstPosition) {
    int queries = members.size() * heads.perKey();
    int tiles = Math.ceilDiv(queries, LANES);
    int scoreStride = (count + HeadTiles.ROWS) * LANES;
    float[] scores = scratch.floats(0, heads.keyCount() * tiles * scoreStride);
    int size = filled.size();
    float[][] columns = columns(members, tiles);
    for (int first = 0; first < count; first += STAGED) {
      Floats k = stage(keys, heads.size(), entries, first, count);
      for (int tile = 0; tile < columns.length; tile++) {
        for (int key = 0; key < k.rows(); key += HeadTiles.ROWS) {
          HeadTiles.dots(
              k.rows() - key - 1,
              size,
              k.data(),
              k.at(key) + tile / tiles * size,
              k.stride(),
              columns[tile],
              scores,
              tile * scoreStride + (first + key) * LANES);
        }
      }
    }
    for (int tile = 0; tile < columns.length; tile++) {
      weigh(
          members,
          tile / tiles,
          tile % tiles * LANES,
          scores,
          tile * scoreStride,
          count,
          firstPosition);
    }

    int valueSize = filled.valueSize();
    float[] outputs = scratch.floats(1, heads.keyCount() * queries * valueSize);
    for (int first = 0; first < count; first += STAGED) {
      Floats v = stage(values, heads.valueSize(), entries, first, count);
      for (int keyHead = 0; keyHead < heads.keyCount(); keyHead++) {
        for (int query = 0; query < queries; query += SUMMED) {
          int at = (keyHead * tiles + query / LANES) * scoreStride + first * LANES + query % LANES;
          for (int c = 0; c < valueSize; c += HeadTiles.COLUMNS) {
            HeadTiles.weightedSums(
                Math.min(SUMMED, queries - query) - 1,
                Math.min(LANES, valueSize - c - LANES),
                v.rows(),
                scores,
                at,
                1,
                LANES,
                v.data(),
                keyHead * valueSize + c,
                v.stride(),
                outputs,
                (keyHead * queries + query) * valueSize + c,
                valueSize,
                first > 0);
          }
        }
      }
    }
    for (int n = 0; n < heads.keyCount() * queries; n++) {
      Member member = members.get(n % queries / heads.perKey());
      int at = member.out().at(member.outRow()) + head(n / queries, n % queries) * valueSize;
      Spans.copy(outputs, n * valueSize, member.out().data(), at, valueSize);
    }
  }

  private int head(int keyHead, int query) {
    return keyHead * heads.perKey() + query % heads.perKey();
  }

  /** Each tile's queries as [size, LANES]. */
  private float[][] columns(List<Member> members, int tiles) {
    int size = filled.size();
    List<Integer> rows = members.stream().map(Member::row).toList();
    if (rows.equals(lastRows)) {
      return lastColumns;
    }
    float[][] columns = new float[heads.keyCount() * tiles][size * LANES];
    for (int keyHead = 0; keyHead < heads.keyCount(); keyHead++) {
      for (int query = 0; query < members.size() * heads.perKey(); query++) {
        float[] to = columns[keyHead * tiles + query / LANES];
        int at = q.at(members.get(query / heads.perKey()).row()) + head(keyHead, query) * size;
        for (int c = 0; c < size; c++) {
          to[c * LANES + query % LANES] = q.data()[at + c];
        }
      }
    }
    lastRows = rows;
    lastColumns = columns;
    return columns;
  }

  /** The next few entries as floats, with filled heads. */
  private Floats stage(CacheRows from, int size, int[] entries, int first, int count) {
    int width = heads.keyCount() * Heads.filled(size);
    // Rows a power of two apart would all compete for the same lines of the cache.
    int stride = width + 16;
    var to =
        new Floats(
            scratch.floats(2, STAGED * stride), 0, Math.min(STAGED, count - first), width, stride);
    for (int row = 0; row < to.rows(); row++) {
      if (size == Heads.filled(size)) {
        from.read(entries[first + row], 0, width, to.data(), to.at(row));
        continue;
      }
      to.clearRows(row, row + 1);
      for (int head = 0; head < heads.keyCount(); head++) {
        from.read(
            entries[first + row],
            head * size,
            size,
            to.data(),
            to.at(row) + head * Heads.filled(size));
      }
    }
    return to;
  }

  /** Turns one tile's dot products into weights, and notes their totals. */
  private void weigh(
      List<Member> members,
      int keyHead,
      int firstQuery,
      float[] scores,
      int at,
      int count,
      int firstPosition) {
    int lanes = Math.min(LANES, members.size() * heads.perKey() - firstQuery);
    rules.cap(scores, at, count * LANES, null);
    for (int lane = 0; lane < lanes; lane++) {
      Member member = members.get((firstQuery + lane) / heads.perKey());
      rules.place(
          head(keyHead, firstQuery + lane),
          member.position(),
          firstPosition,
          scores,
          at + lane,
          LANES,
          count);
    }
    QueryBlock.softmax(scores, at, count * LANES, rules.unit(), totals);
    for (int lane = 0; lane < lanes; lane++) {
      Member member = members.get((firstQuery + lane) / heads.perKey());
      if (member.totals() != null) {
        int head = head(keyHead, firstQuery + lane);
        member
            .totals()
            .set(
                member.outRow(), 2 * head, Math.max(totals[lane] * rules.unit(), -Float.MAX_VALUE));
        member.totals().set(member.outRow(), 2 * head + 1, totals[LANES + lane]);
      }
    }
  }
}
