package trellis.kernels.cpu.attention;

import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Pages;
import trellis.kernels.cpu.attention.GroupedQueries.Member;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * One step of search. Each row's keys are cut into segments, which threads share out, so that even
 * one long sequence uses them all. A segment of a prompt is fetched once for all its slot's rows.
 */
final class CachedStep {
  private static final int SEGMENT = 128;

  /** From this many keys, several queries repay the turning of their rows into lanes. */
  private static final int MANY_KEYS = 32;

  /**
   * The keys from one position up to another, as some rows of a slot see them.
   *
   * @param part how many segments of those rows come before it
   */
  private record Segment(int firstRow, int endRow, int first, int end, int part) {}

  private final Context cpu;
  private final Attention.Step op;
  private final Heads heads;
  private final ScoreRules rules;
  private final Ints steps;
  private final Ints ancestors;
  private final @Nullable Ints table;
  private final @Nullable Ints prompts;
  private final CacheRows keys;
  private final CacheRows values;
  private final int beam;
  private final boolean drafts;
  private final List<Segment> segments = new ArrayList<>();

  /** Where each row's partial results start. A row with one segment needs none. */
  private final int[] firstPart;

  CachedStep(Context cpu, Attention.Step op) {
    this.cpu = cpu;
    this.op = op;
    Attention.Cache cache = op.cache();
    heads = Heads.of(op.in(), op.heads());
    rules = new ScoreRules(cpu, op.scoring(), /* causal= */ true, op.extras(), heads);
    steps = cpu.ints(cache.positions());
    ancestors = cpu.ints(cache.ancestors());
    Pages pages = cache.pages();
    table = pages == null ? null : cpu.ints(pages.table());
    prompts = pages == null ? null : cpu.ints(pages.prompts());
    beam = op.out().rows() / (pages == null ? 1 : pages.slots());
    drafts = pages != null && pages.drafts();
    keys = CacheRows.of(cpu, cache.keys());
    values = CacheRows.of(cpu, cache.values());
    firstPart = new int[op.out().rows() + 1];
  }

  void run() {
    append();
    Floats result = cpu.output(op.out());
    Floats y = Heads.roomFor(result, heads.valueSize());
    // Each token of a draft is summed just as a plain step would sum it, so it has the same bits.
    int together = drafts ? 1 : beam;
    for (int firstRow = 0; firstRow < y.rows(); firstRow += together) {
      plan(firstRow, firstRow + together, y);
    }
    Floats parts = shared(0, firstPart[y.rows()], y.columns());
    Floats totals = shared(1, parts.rows(), 2 * heads.count());
    Floats q = Heads.fill(cpu.input(op.in().q()), heads.size());
    long pairs = 0;
    for (Segment segment : segments) {
      pairs += (long) (segment.end() - segment.first()) * (segment.endRow() - segment.firstRow());
    }
    cpu.split(
        segments.size(),
        pairs * y.columns() / Math.max(1, segments.size()),
        (first, end, scratch) ->
            attend(segments.subList(first, end), q, y, parts, totals, scratch));
    if (parts.rows() > 0) {
      cpu.split(
          y.rows() * heads.count(),
          (long) parts.rows() / y.rows() * heads.valueSize(),
          (first, end, _) -> {
            for (int n = first; n < end; n++) {
              merge(n / heads.count(), n % heads.count(), parts, totals, y);
            }
          });
    }
    Heads.deliver(y, result, heads.valueSize());
  }

  private Floats shared(int number, int rows, int columns) {
    float[] array = cpu.shared().floats(number, Math.multiplyExact(rows, columns));
    return new Floats(array, 0, rows, columns, columns);
  }

  private void append() {
    Floats newKeys = cpu.input(op.in().k());
    Floats newValues = cpu.input(op.in().v());
    cpu.split(
        newKeys.rows(),
        newKeys.columns(),
        (first, end, _) -> {
          for (int row = first; row < end; row++) {
            if (steps.get(row) >= 0) {
              int entry = entry(row, prompt(row) + steps.get(row));
              keys.write(entry, newKeys, row);
              values.write(entry, newValues, row);
            }
          }
        });
  }

  private int prompt(int row) {
    return prompts == null ? 0 : prompts.get(row / beam);
  }

  /** The cache's row that holds the key that a row sees at some position. */
  private int entry(int row, int position) {
    int index = position;
    int step = position - prompt(row);
    if (step >= 0 && !drafts) {
      int owner = step == steps.get(row) ? row : ancestors.get(row, step);
      index = prompts == null ? step * beam + owner : prompt(row) + step * beam + owner % beam;
    }
    return table == null
        ? index
        : table.get(row / beam, index / Pages.SIZE) * Pages.SIZE + index % Pages.SIZE;
  }

  /** Lists the segments of some rows of a slot, and clears the outputs of the idle ones. */
  private void plan(int firstRow, int endRow, Floats y) {
    int prompt = prompt(firstRow);
    int begin = prompt;
    for (int row = firstRow; row < endRow; row++) {
      begin = steps.get(row) < 0 ? begin : Math.min(begin, rules.firstKey(prompt + steps.get(row)));
    }
    int ofPrompt = cut(firstRow, endRow, begin, prompt, 0);
    for (int row = firstRow; row < endRow; row++) {
      int position = prompt + steps.get(row);
      int count = 0;
      if (steps.get(row) >= 0) {
        count =
            cut(row, row + 1, Math.max(prompt, rules.firstKey(position)), position + 1, ofPrompt);
      } else {
        y.clearRows(row, row + 1);
      }
      firstPart[row + 1] = firstPart[row] + (count > 1 ? count : 0);
    }
  }

  /** Returns how many segments the rows then have. */
  private int cut(int firstRow, int endRow, int first, int end, int before) {
    int part = before;
    for (int from = first; from < end; from += SEGMENT) {
      segments.add(new Segment(firstRow, endRow, from, Math.min(end, from + SEGMENT), part++));
    }
    return part;
  }

  private void attend(
      List<Segment> mine, Floats q, Floats y, Floats parts, Floats totals, Scratch scratch) {
    SingleQuery single = null;
    if (keys.matrix().type() == DataType.F32 && heads.filled().equals(heads)) {
      var in = new QueryBlock.Operands(q, cpu.input(keys.matrix()), cpu.input(values.matrix()));
      single = new SingleQuery(in, heads, rules, scratch);
    }
    var grouped = new GroupedQueries(q, keys, values, heads, rules, scratch);
    int[] entries = scratch.ints(0, SEGMENT);
    for (Segment segment : mine) {
      int count = segment.end() - segment.first();
      for (int n = 0; n < count; n++) {
        entries[n] = entry(segment.firstRow(), segment.first() + n);
      }
      List<Member> members = new ArrayList<>();
      for (int row = segment.firstRow(); row < segment.endRow(); row++) {
        int position = prompt(row) + steps.get(row);
        if (firstPart[row + 1] > firstPart[row]) {
          members.add(new Member(row, position, parts, firstPart[row] + segment.part(), totals));
        } else if (steps.get(row) >= 0) {
          members.add(new Member(row, position, y, row, null));
        }
      }
      if (single == null || (members.size() * heads.perKey() >= LANES / 2 && count >= MANY_KEYS)) {
        grouped.attend(members, entries, count, segment.first());
        continue;
      }
      single.forgetKeys(segment.first());
      for (int n = 0; n < count; n++) {
        single.addKey(entries[n]);
      }
      for (Member member : members) {
        single.attend(
            member.row(), member.position(), member.out(), member.outRow(), member.totals());
      }
    }
  }

  /** Sums one head's partial outputs, each by its share of the whole softmax. */
  private void merge(int row, int head, Floats parts, Floats totals, Floats y) {
    int first = firstPart[row];
    int end = firstPart[row + 1];
    float top = -Float.MAX_VALUE;
    for (int part = first; part < end; part++) {
      top = Math.max(top, totals.get(part, 2 * head));
    }
    float sum = 0;
    for (int part = first; part < end; part++) {
      float share =
          (float) StrictMath.exp(totals.get(part, 2 * head) - top) * totals.get(part, 2 * head + 1);
      totals.set(part, 2 * head, share);
      sum += share;
    }
    int size = y.columns() / heads.count();
    int at = y.at(row) + head * size;
    for (int part = first; part < end; part++) {
      float factor = totals.get(part, 2 * head) / sum;
      int from = parts.at(part) + head * size;
      if (part == first) {
        Spans.affine(parts.data(), from, factor, 0, y.data(), at, size);
      } else {
        Spans.addScaled(factor, parts.data(), from, y.data(), at, y.data(), at, size);
      }
    }
  }
}
