package trellis.kernels.cpu.attention;

import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.Sequences;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Simd;

/**
 * Hands sequences to {@link QueryBlock} and {@link SingleQuery}, which need neither statistics nor
 * scratch from the caller.
 */
public record CpuAttention(Context cpu) {
  /** Up to this many queries of a sequence are quicker one at a time. */
  private static final int FEW_QUERIES = LANES / 3;

  /** Work on the selected block. The first one of a head sees all the keys that any other does. */
  private interface BlockWork {
    void run(int seenByAll, boolean isFirst);
  }

  private record Bounds(Ints starts, Ints ends) {
    int count() {
      return starts.columns();
    }

    int start(int sequence) {
      return starts.get(sequence);
    }

    int length(int sequence) {
      return ends.get(sequence) - starts.get(sequence);
    }

    /** The first row of filler. */
    int end() {
      return count() == 0 ? 0 : ends.get(count() - 1);
    }
  }

  private record Batch(Bounds queries, Bounds keys, int heads, boolean causal) {
    /** How many keys a sequence's first queries see between them. */
    int seen(int sequence, int queryCount) {
      int length = keys.length(sequence);
      return causal || queryCount == 0 ? Math.min(queryCount, length) : length;
    }

    void forBlocks(int sequence, QueryBlock block, BlockWork work) {
      int length = queries.length(sequence);
      int last = Simd.whole(length - 1);
      for (int head = 0; head < heads; head++) {
        for (int from = last; from >= 0; from -= LANES) {
          int count = Math.min(LANES, length - from);
          block.select(
              head,
              queries.start(sequence) + from,
              count,
              keys.start(sequence),
              seen(sequence, from + count));
          work.run(seen(sequence, from + 1), from == last);
        }
      }
    }

    void attendSingly(int sequence, SingleQuery single, Floats out) {
      single.forgetKeys();
      for (int query = 0, key = 0; query < queries.length(sequence); query++) {
        for (; key < seen(sequence, query + 1); key++) {
          single.addKey(keys.start(sequence) + key);
        }
        single.attend(queries.start(sequence) + query, out);
      }
    }
  }

  public void forward(Attention.Forward op) {
    cpu.requireUsable(op.statistics());
    Batch batch = batch(op.layout());
    QueryBlock.Operands operands = inputs(op.in());
    int size = op.out().columns() / op.layout().heads();
    Floats y = cpu.output(op.out());
    cpu.split(
        batch.queries().count(),
        costPerSequence(op.layout(), op.in()),
        (first, end, scratch) -> {
          QueryBlock block = new QueryBlock(operands, size, scratch);
          SingleQuery single = new SingleQuery(operands, size, scratch);
          for (int s = first; s < end; s++) {
            if (batch.queries().length(s) <= FEW_QUERIES) {
              batch.attendSingly(s, single, y);
            } else {
              batch.forBlocks(s, block, (seenByAll, _) -> block.forward(seenByAll, y));
            }
          }
        });
    y.clearRows(batch.queries().end(), y.rows());
  }

  public void backward(Attention.Backward op) {
    List.of(op.out(), op.statistics(), op.scratch()).forEach(cpu::requireUsable);
    Batch batch = batch(op.layout());
    QueryBlock.Operands operands = inputs(op.in());
    int size = op.out().columns() / op.layout().heads();
    Floats dy = cpu.input(op.dOut());
    var d =
        new QueryBlock.Operands(
            cpu.output(op.gradients().q()),
            cpu.output(op.gradients().k()),
            cpu.output(op.gradients().v()));
    Bounds keys = batch.keys();
    cpu.split(
        keys.count(),
        2 * costPerSequence(op.layout(), op.in()),
        (first, end, arrays) -> {
          QueryBlock block = new QueryBlock(operands, size, arrays);
          for (int s = first; s < end; s++) {
            batch.forBlocks(
                s, block, (seenByAll, isFirst) -> block.backward(seenByAll, dy, d, isFirst));
            int unseen = keys.start(s) + batch.seen(s, batch.queries().length(s));
            d.k().clearRows(unseen, keys.ends().get(s));
            d.v().clearRows(unseen, keys.ends().get(s));
          }
        });
    d.q().clearRows(batch.queries().end(), d.q().rows());
    d.k().clearRows(keys.end(), d.k().rows());
    d.v().clearRows(keys.end(), d.v().rows());
  }

  public void step(Attention.Step op) {
    QueryBlock.Operands newest = inputs(op.in());
    var cached =
        new QueryBlock.Operands(
            newest.q(), cpu.output(op.cache().keys()), cpu.output(op.cache().values()));
    int size = op.out().columns() / op.heads();
    Ints positions = cpu.ints(op.cache().positions());
    Ints ancestors = cpu.ints(op.cache().ancestors());
    Floats y = cpu.output(op.out());
    cpu.split(
        y.rows(),
        16L * y.columns(),
        (first, end, scratch) -> {
          SingleQuery single = new SingleQuery(cached, size, scratch);
          for (int row = first; row < end; row++) {
            int position = positions.get(row);
            single.forgetKeys();
            for (int t = 0; t < position; t++) {
              single.addKey(t * y.rows() + ancestors.get(row, t));
            }
            if (position >= 0) {
              int entry = position * y.rows() + row;
              newest.k().copyRow(row, cached.k(), entry);
              newest.v().copyRow(row, cached.v(), entry);
              single.addKey(entry);
            }
            single.attend(row, y);
          }
        });
  }

  private QueryBlock.Operands inputs(Attention.Operands in) {
    return new QueryBlock.Operands(cpu.input(in.q()), cpu.input(in.k()), cpu.input(in.v()));
  }

  private Batch batch(Attention.Layout layout) {
    return new Batch(
        bounds(layout.queries()), bounds(layout.keys()), layout.heads(), layout.causal());
  }

  private Bounds bounds(Sequences sequences) {
    return new Bounds(cpu.ints(sequences.starts()), cpu.ints(sequences.ends()));
  }

  private static long costPerSequence(Attention.Layout layout, Attention.Operands in) {
    return in.q().size() / Math.max(1, layout.queries().count()) * layout.keys().maxLength();
  }
}
