package trellis.kernels.cuda.attention;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.kernels.cuda.attention.AttentionTiling.typicalLength;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import trellis.kernels.Attention.Backward;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Forward;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Pass;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cuda.attention.CudaAttention.Method;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * Lets the tuner pick the rung and the tiles for a forward or a backward pass in bf16. All rungs
 * keep the same statistics, so the two passes are picked apart.
 */
record TunedAttention(CudaAttention attention, Layout layout) implements Tunable<Pass> {
  /** Past this typical length, arithmetic costs more than memory. */
  private static final int LONG = 128;

  /** Up to this one, most of the tiles for long sequences would be empty. */
  private static final int SHORT = 64;

  /** And up to this one, most of a warpgroup's rows. */
  private static final int TINY = 16;

  /** Rungs round the weights to bf16 at different scales. */
  private static final double TOLERANCE = 0.03;

  // Batches differ a little in every size, so sizes count by their powers of two.
  @Override
  public String problem(Pass op) {
    Operands in = op.in();
    AttentionHooks hooks = attention.hooks();
    return "attention %s: %s x %s queries x %s keys, heads of %s, %s to a key%s%s%s%s"
        .formatted(
            op instanceof Forward ? "forward" : "backward",
            roundedUp((long) layout.queries().count() * layout.heads()),
            lengths(layout.queries(), in.q()),
            lengths(layout.keys(), in.k()),
            in.q().columns() / layout.heads(),
            in.headsPerKey(),
            layout.causal() ? ", causal" : "",
            AttentionMacros.of(layout, in).particulars(),
            hooks == null
                ? ""
                : ", hooks " + UUID.nameUUIDFromBytes(hooks.header().getBytes(UTF_8)),
            hooks != null && layout.positions() != null ? " with positions" : "");
  }

  private static String lengths(Sequences sequences, Matrix rows) {
    return roundedUp(typicalLength(sequences, rows.rows()))
        + " of "
        + roundedUp(sequences.maxLength());
  }

  private static long roundedUp(long size) {
    return Long.highestOneBit(Math.max(1, 2 * size - 1));
  }

  @Override
  public List<Candidate<Pass>> candidates(Pass op) {
    int length =
        Math.min(
            typicalLength(layout.queries(), op.in().q().rows()),
            typicalLength(layout.keys(), op.in().k().rows()));
    List<Candidate<Pass>> all = new ArrayList<>();
    all.add(candidate(length > LONG ? Method.TENSOR_CORE : Method.SHORT, Map.of()));
    var hopper = new HopperAttention(attention, layout, op.in());
    if (hopper.isPossible() && length > (hopper.isShort(op) ? TINY : SHORT)) {
      all.add(candidate(Method.HOPPER, Map.of()));
      if (length > LONG && attention.hooks() == null && !hopper.changesScores()) {
        HopperPass.alternatives(op.in().q().columns() / layout.heads(), op instanceof Backward)
            .forEach(settings -> all.add(candidate(Method.HOPPER, settings)));
      }
    } else if (length > SHORT && length <= 2 * LONG) {
      all.add(candidate(length > LONG ? Method.SHORT : Method.TENSOR_CORE, Map.of()));
    }
    return all;
  }

  private Candidate<Pass> candidate(Method method, Map<String, Integer> settings) {
    var rung = new CudaAttention(attention.device(), method, attention.hooks(), settings);
    return new Candidate<>(
        method.rung() + (settings.isEmpty() ? "" : " " + new TreeMap<>(settings)), rung::run);
  }

  @Override
  public Pass standIns(Pass op, Trial trial) {
    Operands real = op.in();
    Matrix positions = layout.positions();
    Sequences queries = sequences(layout.queries(), real.q(), trial);
    boolean isSelf = layout.queries().equals(layout.keys());
    Layout madeUp =
        new Layout(
            queries,
            isSelf ? queries : sequences(layout.keys(), real.k(), trial),
            layout.heads(),
            layout.causal(),
            positions == null ? null : trial.indices(new int[positions.columns()]),
            extras(trial),
            layout.scoring());
    Operands in = new Operands(trial.input(real.q()), trial.input(real.k()), trial.input(real.v()));
    if (op instanceof Forward forward) {
      return new Forward(
          madeUp, in, trial.output(forward.out(), false), trial.scratch(forward.statistics()));
    }
    Backward backward = (Backward) op;
    Matrix out = trial.scratch(backward.out());
    Matrix statistics = trial.scratch(backward.statistics());
    candidates(op).getFirst().launch().accept(new Forward(madeUp, in, out, statistics));
    Operands d = backward.gradients();
    return new Backward(
        madeUp,
        in,
        out,
        statistics,
        trial.input(backward.dOut()),
        new Operands(
            trial.output(d.q(), false), trial.output(d.k(), false), trial.output(d.v(), false)),
        trial.scratch(backward.scratch()));
  }

  private Extras extras(Trial trial) {
    Extras real = Extras.orNone(layout.extras());
    Matrix data = real.data() == null ? null : trial.scratch(real.data());
    if (data != null) {
      // Random ids would leave a document mask nothing to check or to time.
      attention.device().run(new Elementwise.Zero(data));
    }
    return new Extras(
        real.parameters() == null ? null : trial.input(real.parameters()),
        null,
        0,
        real.bias() == null ? null : trial.input(real.bias()),
        data,
        real.blocks() == null ? null : firstBlocks(real.blocks(), trial));
  }

  /** Lists in which every query names the first blocks. */
  private static VisibleBlocks firstBlocks(VisibleBlocks like, Trial trial) {
    Matrix shape = like.lists();
    int[] lists = new int[Math.toIntExact(shape.size())];
    Arrays.setAll(lists, n -> n % like.length());
    return new VisibleBlocks(
        trial.indices(lists).reshape(shape.rows(), shape.columns()), like.length(), like.size());
  }

  /** In turn shorter and longer than the typical length, as far as the limit allows. */
  private static Sequences sequences(Sequences like, Matrix rows, Trial trial) {
    int typical = typicalLength(like, rows.rows());
    int spread = Math.min(like.maxLength() - typical, typical / 2);
    int[] offsets = new int[like.count() + 1];
    for (int s = 0; s <= like.count(); s++) {
      offsets[s] = s * typical - s % 2 * spread;
    }
    return Sequences.packed(trial.indices(offsets), like.maxLength());
  }

  @Override
  public double tolerance(Pass op) {
    return TOLERANCE;
  }

  /** Runs a pass. One with a single candidate has nothing to be checked against, or to gain. */
  void run(Pass op) {
    List<Candidate<Pass>> all = candidates(op);
    if (all.size() == 1) {
      all.getFirst().launch().accept(op);
    } else {
      Tuning.of(attention.device()).run(this, op);
    }
  }
}
