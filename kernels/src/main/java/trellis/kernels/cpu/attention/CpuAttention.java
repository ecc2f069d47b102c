package trellis.kernels.cpu.attention;

import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import trellis.kernels.Attention;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Simd;

/**
 * Hands sequences to {@link SingleQuery}, {@link QueryBlock} and {@link LongQueries}, which need
 * neither statistics nor scratch from the caller. A sequence's own lengths choose among them, so
 * its bits depend neither on its batch nor on the threads.
 */
public record CpuAttention(Context cpu) {
  /** Up to this many queries of a sequence are quicker one at a time. */
  private static final int FEW_QUERIES = LANES / 3;

  /** From this many keys, copying them repays itself. */
  private static final int MANY_KEYS = 128;

  /** Some queries of a long sequence for one head of keys, or with none, a whole short sequence. */
  private record Task(SequencePair sequence, int keyHead, int first, int end) {}

  /** A pass's sequences, and its inputs with filled heads. */
  private record Batch(
      List<SequencePair> sequences, Heads heads, ScoreRules rules, QueryBlock.Operands in) {
    /** Selects each block of a head's queries in turn, from the last. */
    void forBlocks(SequencePair sequence, int head, Consumer<ScoreRules.Tile> work) {
      for (int from = Simd.whole(sequence.queries() - 1); from >= 0; from -= LANES) {
        int count = Math.min(LANES, sequence.queries() - from);
        work.accept(sequence.tile(rules, head, from, count, LANES, 0, sequence.keys()));
      }
    }

    void attendSingly(SequencePair sequence, SingleQuery single, Floats out) {
      for (int query = 0, first = 0, end = -1; query < sequence.queries(); query++) {
        int position = sequence.offset() + query;
        if (first != rules.firstKey(position) || end != rules.keysEnd(position, sequence.keys())) {
          first = rules.firstKey(position);
          end = rules.keysEnd(position, sequence.keys());
          single.forgetKeys(first);
          for (int key = sequence.firstKey() + first; key < sequence.firstKey() + end; key++) {
            single.addKey(key);
          }
        }
        int row = sequence.firstQuery() + query;
        single.attend(row, position, out, row, null);
      }
    }

    /** The multiplications of all the scores, as if no mask hid any. */
    long cost() {
      long pairs = 0;
      for (SequencePair sequence : sequences) {
        pairs += (long) sequence.queries() * sequence.keys();
      }
      return pairs * in.q().columns();
    }

    int queryFiller() {
      return sequences.isEmpty()
          ? 0
          : sequences.getLast().firstQuery() + sequences.getLast().queries();
    }

    int keyFiller() {
      return sequences.isEmpty() ? 0 : sequences.getLast().firstKey() + sequences.getLast().keys();
    }
  }

  /** Carries out any pass. */
  public void run(Attention.Pass pass) {
    switch (pass) {
      case Attention.Forward op -> forward(op);
      case Attention.Backward op -> backward(op);
      case Attention.ParameterGradient op -> biasGradient(op);
      case Attention.Step op -> new CachedStep(cpu, op).run();
      case Attention.Prefill op -> prefill(op);
    }
  }

  /** Finds the positions of a step's rows. */
  public void positions(Pages.Positions op) {
    Ints steps = cpu.ints(op.steps());
    Ints prompts = cpu.ints(op.prompts());
    Ints out = cpu.ints(op.out());
    for (int row = 0, beam = out.columns() / prompts.columns(); row < out.columns(); row++) {
      out.set(row, steps.get(row) < 0 ? -1 : steps.get(row) + prompts.get(row / beam));
    }
  }

  private void forward(Attention.Forward op) {
    cpu.requireUsable(op.statistics());
    Batch batch = batch(op);
    Heads heads = batch.heads().filled();
    Floats result = cpu.output(op.out());
    Floats y = Heads.roomFor(result, batch.heads().valueSize());
    List<Task> tasks = tasks(batch);
    cpu.split(
        tasks.size(),
        batch.cost() / Math.max(1, tasks.size()),
        (first, end, scratch) -> {
          var block = new QueryBlock(batch.in(), heads, batch.rules(), scratch);
          var single = new SingleQuery(batch.in(), heads, batch.rules(), scratch);
          LongQueries many = null;
          for (Task task : tasks.subList(first, end)) {
            SequencePair sequence = task.sequence();
            if (task.keyHead() >= 0) {
              many =
                  many != null ? many : new LongQueries(batch.in(), heads, batch.rules(), scratch);
              many.attend(sequence, task.keyHead(), task.first(), task.end(), y);
            } else if (sequence.queries() <= FEW_QUERIES && !batch.rules().hasBlocks()) {
              batch.attendSingly(sequence, single, y);
            } else {
              for (int head = 0; head < heads.count(); head++) {
                batch.forBlocks(sequence, head, tile -> block.forward(sequence, tile, y));
              }
            }
          }
        });
    y.clearRows(batch.queryFiller(), y.rows());
    Heads.deliver(y, result, batch.heads().valueSize());
  }

  private static List<Task> tasks(Batch batch) {
    List<Task> tasks = new ArrayList<>();
    int atOnce = LongQueries.queriesAtOnce(batch.heads());
    for (SequencePair sequence : batch.sequences()) {
      if (sequence.keys() < MANY_KEYS || sequence.queries() < LongQueries.WIDTH * 3 / 4) {
        tasks.add(new Task(sequence, -1, 0, sequence.queries()));
        continue;
      }
      for (int keyHead = 0; keyHead < batch.heads().keyCount(); keyHead++) {
        // Under a causal mask the last queries take longest, so they should not be left to last.
        for (int from = (sequence.queries() - 1) / atOnce * atOnce; from >= 0; from -= atOnce) {
          tasks.add(new Task(sequence, keyHead, from, Math.min(sequence.queries(), from + atOnce)));
        }
      }
    }
    return tasks;
  }

  private void backward(Attention.Backward op) {
    List.of(op.out(), op.statistics(), op.scratch()).forEach(cpu::requireUsable);
    Batch batch = batch(op);
    Heads heads = batch.heads();
    Floats dy = Heads.fill(cpu.input(op.dOut()), heads.valueSize());
    Attention.Operands wanted = op.gradients();
    var d =
        new QueryBlock.Operands(
            Heads.roomFor(cpu.output(wanted.q()), heads.size()),
            Heads.roomFor(cpu.output(wanted.k()), heads.size()),
            Heads.roomFor(cpu.output(wanted.v()), heads.valueSize()));
    int tasks = batch.sequences().size() * heads.keyCount();
    cpu.split(
        tasks,
        2 * batch.cost() / Math.max(1, tasks),
        (first, end, scratch) -> {
          var block = new QueryBlock(batch.in(), heads.filled(), batch.rules(), scratch);
          for (int task = first; task < end; task++) {
            SequencePair sequence = batch.sequences().get(task / heads.keyCount());
            int keyHead = task % heads.keyCount();
            block.startKeys();
            for (int head = keyHead * heads.perKey();
                head < (keyHead + 1) * heads.perKey();
                head++) {
              batch.forBlocks(sequence, head, tile -> block.backward(sequence, tile, dy, d));
            }
            block.finishKeys(sequence, keyHead, d);
          }
        });
    d.q().clearRows(batch.queryFiller(), d.q().rows());
    d.k().clearRows(batch.keyFiller(), d.k().rows());
    d.v().clearRows(batch.keyFiller(), d.v().rows());
    Heads.deliver(d.q(), cpu.output(wanted.q()), heads.size());
    Heads.deliver(d.k(), cpu.output(wanted.k()), heads.size());
    Heads.deliver(d.v(), cpu.output(wanted.v()), heads.valueSize());
  }

  private void biasGradient(Attention.ParameterGradient op) {
    if (op.of() != Attention.Learned.BIAS) {
      throw Attention.ParameterGradient.withoutParameters();
    }
    Batch batch = batch(op);
    Floats dy = Heads.fill(cpu.input(op.dOut()), batch.heads().valueSize());
    Floats gradient = cpu.output(op.gradient());
    cpu.split(
        gradient.rows(),
        batch.cost() / gradient.rows(),
        (first, end, scratch) -> {
          var block = new QueryBlock(batch.in(), batch.heads().filled(), batch.rules(), scratch);
          for (int head = first; head < end; head++) {
            double[] sums = new double[gradient.columns()];
            for (SequencePair sequence : batch.sequences()) {
              batch.forBlocks(sequence, head, tile -> block.sumByBucket(sequence, tile, dy, sums));
            }
            for (int bucket = 0; bucket < sums.length; bucket++) {
              float before = op.accumulate() ? gradient.get(head, bucket) : 0;
              gradient.set(head, bucket, before + (float) sums[bucket]);
            }
          }
        });
  }

  private void prefill(Attention.Prefill op) {
    exchange(op, op.newKeys(), op.cache().keys(), op.in().k());
    exchange(op, op.newValues(), op.cache().values(), op.in().v());
    forward(op.pass());
  }

  private void exchange(Attention.Prefill op, Matrix added, Matrix cached, Matrix all) {
    CacheRows cache = CacheRows.of(cpu, cached);
    store(cpu.input(added), cache, cpu.ints(op.cache().written()));
    load(cache, cpu.ints(op.cache().read()), cpu.output(all));
    op.cache()
        .copies()
        .ifPresent(copies -> store(cpu.input(all), cache, cpu.ints(copies.written())));
  }

  private void store(Floats from, CacheRows cache, Ints written) {
    cpu.split(
        from.rows(),
        from.columns(),
        (first, end, _) -> {
          for (int row = first; row < end; row++) {
            if (written.get(row) >= 0) {
              cache.write(written.get(row), from, row);
            }
          }
        });
  }

  private void load(CacheRows cache, Ints read, Floats to) {
    cpu.split(
        to.rows(),
        to.columns(),
        (first, end, _) -> {
          for (int row = first; row < end; row++) {
            if (read.get(row) >= 0) {
              cache.read(read.get(row), 0, to.columns(), to.data(), to.at(row));
            } else {
              to.clearRows(row, row + 1);
            }
          }
        });
  }

  private Batch batch(Attention.WholePass op) {
    Attention.Layout layout = op.layout();
    Heads heads = Heads.of(op.in(), layout.heads());
    return new Batch(
        sequences(layout),
        heads,
        new ScoreRules(cpu, layout.scoring(), layout.causal(), layout.extras(), heads),
        new QueryBlock.Operands(
            Heads.fill(cpu.input(op.in().q()), heads.size()),
            Heads.fill(cpu.input(op.in().k()), heads.size()),
            Heads.fill(cpu.input(op.in().v()), heads.valueSize())));
  }

  private List<SequencePair> sequences(Attention.Layout layout) {
    Ints queryStarts = cpu.ints(layout.queries().starts());
    Ints queryEnds = cpu.ints(layout.queries().ends());
    Ints keyStarts = cpu.ints(layout.keys().starts());
    Ints keyEnds = cpu.ints(layout.keys().ends());
    Ints positions = layout.positions() == null ? null : cpu.ints(layout.positions());
    boolean isShifted = layout.isShifted();
    List<SequencePair> all = new ArrayList<>();
    for (int s = 0; s < queryStarts.columns(); s++) {
      int queries = queryEnds.get(s) - queryStarts.get(s);
      int keys = keyEnds.get(s) - keyStarts.get(s);
      int offset = 0;
      if (isShifted && queries > 0) {
        offset = positions == null ? keys - queries : positions.get(queryStarts.get(s));
      }
      all.add(new SequencePair(queryStarts.get(s), queries, keyStarts.get(s), keys, offset));
    }
    return all;
  }
}
