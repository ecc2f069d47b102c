package trellis.kernels;

import static trellis.kernels.DataType.BF16;
import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.FP8;
import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention.Cache;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;

/** What the passes of {@link Attention} require of their operands and their indices. */
final class AttentionChecks {
  private AttentionChecks() {}

  static void operands(Operands in, int heads, Matrix out) {
    int width = in.q().columns();
    if (heads < 1 || width % heads != 0 || !Attention.isHeadSize(width / heads)) {
      throw new IllegalArgumentException(
          "a head's size must be a multiple of 8 up to 256, but %d heads share %d columns"
              .formatted(heads, width));
    }
    int size = width / heads;
    int keyWidth = in.k().columns();
    if (keyWidth == 0 || keyWidth % size != 0 || width % keyWidth != 0) {
      throw new IllegalArgumentException(
          "the keys must have a number of heads of %d that divides %d, but are %s"
              .formatted(size, heads, in.k()));
    }
    int keyHeads = keyWidth / size;
    int valueSize = in.v().columns() / keyHeads;
    if (!Attention.isHeadSize(valueSize) || valueSize > size) {
      throw new IllegalArgumentException(
          "the values must have %d heads of a multiple of 8 up to %d, but are %s"
              .formatted(keyHeads, size, in.v()));
    }
    Require.matrix("the output", out, in.q().type(), in.q().rows(), heads * valueSize);
    Require.matrix("the keys", in.k(), out.type(), in.k().rows(), keyWidth);
    Require.matrix("the values", in.v(), out.type(), in.k().rows(), keyHeads * valueSize);
    Require.apart("the output", out, in.q(), in.k(), in.v());
  }

  /** For a pass over whole sequences. */
  static void whole(Layout layout, Operands in, Matrix out) {
    operands(in, layout.heads(), out);
    bias(layout.scoring(), layout.extras(), layout.heads());
    Require.matrix("the positions", layout.positions(), I32, 1, out.rows());
    Extras extras = Extras.orNone(layout.extras());
    Matrix data = extras.data();
    if (data != null) {
      Require.matrix("the tokens' data", data, F32, in.k().rows(), data.columns());
    }
    VisibleBlocks blocks = extras.blocks();
    if (blocks != null
        && (blocks.lists().rows() != out.rows() || layout.heads() % blocks.count() != 0)) {
      throw new IllegalArgumentException(
          "each of %d queries needs a number of lists of blocks that divides %d, but they are %s"
              .formatted(out.rows(), layout.heads(), blocks.lists()));
    }
  }

  static void parameters(@Nullable Extras extras, int heads) {
    Matrix parameters = Extras.orNone(extras).parameters();
    if (parameters != null) {
      Require.matrix("the learned parameters", parameters, F32, heads, parameters.columns());
    }
  }

  static void bias(Scoring scoring, @Nullable Extras extras, int heads) {
    Scoring.Buckets buckets = scoring.buckets();
    Matrix bias = Extras.orNone(extras).bias();
    if ((buckets == null) != (bias == null)) {
      throw new IllegalArgumentException("a relative bias needs both its buckets and its table");
    }
    if (buckets != null) {
      Require.matrix("the relative bias", bias, F32, heads, buckets.count());
    }
  }

  /** The matrices that store some new keys and values. */
  static void storage(Matrix keys, Matrix values, Matrix newKeys, Matrix newValues) {
    DataType type = keys.type() == BF16 || keys.type() == FP8 ? keys.type() : newKeys.type();
    Require.matrix("the cache", keys, type, keys.rows(), newKeys.columns());
    Require.matrix("the cache", values, type, keys.rows(), newValues.columns());
  }

  static void cache(Cache cache, Operands in) {
    int rows = in.q().rows();
    Require.matrix("the new keys", in.k(), in.q().type(), rows, in.k().columns());
    storage(cache.keys(), cache.values(), in.k(), in.v());
    Require.matrix("the positions", cache.positions(), I32, 1, rows);
    Pages pages = cache.pages();
    int hypotheses = pages != null && pages.drafts() ? pages.slots() : rows;
    Require.matrix(
        "the ancestors", cache.ancestors(), I32, hypotheses, cache.ancestors().columns());
    if (pages == null) {
      Require.matrix(
          "the cache", cache.keys(), in.k().type(), cache.keys().rows(), in.k().columns());
    } else if (rows % pages.slots() != 0 || cache.keys().rows() < Pages.SIZE) {
      throw new IllegalArgumentException(
          "%d slots cannot share %d rows and the pages of %s"
              .formatted(pages.slots(), rows, cache.keys()));
    }
  }

  static List<IndexRule> bounds(Layout layout, Operands in, boolean keysPacked) {
    List<IndexRule> rules = new ArrayList<>();
    rules.add(new IndexRules.Bounds("query", layout.queries(), in.q().rows(), true));
    rules.add(new IndexRules.Bounds("key", layout.keys(), in.k().rows(), keysPacked));
    if (layout.positions() != null && layout.isShifted()) {
      rules.add(new Consecutive(layout.queries(), layout.positions()));
    }
    return rules;
  }

  /** Each sequence's positions count up by one, from 0 or later. */
  record Consecutive(Sequences sequences, Matrix positions) implements IndexRule {
    @Override
    public void check(Known known) {
      KnownInts starts = KnownInts.of(known, sequences.starts());
      KnownInts ends = KnownInts.of(known, sequences.ends());
      KnownInts places = KnownInts.of(known, positions);
      if (starts == null || ends == null || places == null) {
        return;
      }
      for (int s = 0; s < sequences.count(); s++) {
        for (int first = starts.get(s), row = first; row < ends.get(s); row++) {
          if (places.get(row) < 0 || places.get(row) != places.get(first) + row - first) {
            throw new IllegalArgumentException(
                "under a causal mask, a window or a relative bias, a sequence's positions must"
                    + " count up by one, but row %d has %d".formatted(row, places.get(row)));
          }
        }
      }
    }
  }

  /** Each row of a step finds its past among its own slot's rows and pages. */
  record PagedPast(Matrix positions, Matrix ancestors, Pages pages, int pagesHeld)
      implements IndexRule {
    @Override
    public void check(Known known) {
      new KnownInts.Below("position", positions, ancestors.columns()).check(known);
      KnownInts places = KnownInts.of(known, positions);
      KnownInts earlier = pages.drafts() ? null : KnownInts.of(known, ancestors);
      KnownInts prompts = KnownInts.of(known, pages.prompts());
      KnownInts table = KnownInts.of(known, pages.table());
      int beam = positions.columns() / pages.slots();
      for (int slot = 0; slot < pages.slots(); slot++) {
        long steps = 0;
        for (int row = slot * beam; places != null && row < (slot + 1) * beam; row++) {
          steps = Math.max(steps, places.get(row) + 1);
          for (int t = 0; earlier != null && t < places.get(row); t++) {
            if (Math.floorDiv(earlier.get(row, t), beam) != slot) {
              throw new IllegalArgumentException(
                  "the ancestor of row %d is %d, outside its slot"
                      .formatted(row, earlier.get(row, t)));
            }
          }
        }
        if (prompts != null && table != null && (steps > 0 || places == null)) {
          requirePages(table, slot, prompts.get(slot), pages.drafts() ? steps : steps * beam);
        }
      }
    }

    private void requirePages(KnownInts table, int slot, int prompt, long generated) {
      if (prompt < 0 || prompt + generated > pages.capacity()) {
        throw new IllegalArgumentException(
            "slot %d has room for %d entries, not for a prompt of %d and %d more"
                .formatted(slot, pages.capacity(), prompt, generated));
      }
      for (int page = 0; page < Math.ceilDiv(prompt + generated, Pages.SIZE); page++) {
        KnownInts.requireIndex("page", table.get(slot, page), slot, pagesHeld);
      }
    }
  }
}
