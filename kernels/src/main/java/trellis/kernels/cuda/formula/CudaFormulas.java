package trellis.kernels.cuda.formula;

import static trellis.kernels.cuda.runtime.CudaMemory.VECTOR;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.Evaluate.Frame;
import trellis.kernels.Evaluate.Input;
import trellis.kernels.Evaluate.Output;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.formula.FormulaSource.Access;
import trellis.kernels.cuda.formula.FormulaSource.Port;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.LaneScratch;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.formula.Program;

/**
 * Shapes and launches formulas' kernels. Where several blocks sum over rows, each writes a row of
 * partial sums, and a second launch adds those in order.
 */
public final class CudaFormulas {
  private static final int THREADS = 256;
  private static final int LARGEST_TEAM = 512;
  private static final int PARTIAL_SUMS = 1 << 21;

  /** In a sum over rows, so that a block's last step is not most of its work. */
  private static final int LEAST_ROWS_A_TEAM = 2;

  /** The macros of formula.cuh. */
  private record Tiling(boolean aligned, int team, int steps) {
    int threads() {
      return Math.max(THREADS, team);
    }

    int strips(int width) {
      return steps == 0
          ? 1
          : Math.max(1, Math.ceilDiv(width, team * steps * (aligned ? VECTOR : 1)));
    }
  }

  private record Variant(Program program, List<Port> ports, Tiling tiling, int heads) {}

  // The structs of formula.cuh.
  private record Extent(int rows, int width, int strips) {}

  record Operand(
      Matrix values,
      @Nullable Matrix ids,
      long rowStep,
      long columnStep,
      int headStep,
      boolean accumulate) {}

  private final CudaContext device;
  private final LaneScratch partials;
  private final Map<Variant, Kernel> kernels = new HashMap<>();

  public CudaFormulas(CudaContext device, CudaMemory memory, Streams streams) {
    this.device = device;
    partials = new LaneScratch(memory, streams, DataType.F32, PARTIAL_SUMS);
  }

  public void run(Evaluate op) {
    if (op.frame().rows() > 0) {
      launch(op, tiling(op), Integer.MAX_VALUE);
    } else {
      op.outputs().stream()
          .filter(output -> !output.accumulate())
          .forEach(output -> device.run(new Elementwise.Zero(output.matrix())));
    }
  }

  private static Tiling tiling(Evaluate op) {
    Frame frame = op.frame();
    boolean aligned = isAligned(op);
    int vectors = frame.width() / (aligned ? VECTOR : 1);
    if (op.program().reductions().isEmpty()) {
      int widest = (long) frame.rows() * frame.heads() < THREADS / 32 ? THREADS : 32;
      int steps = aligned ? 1 : 4;
      int team = Math.min(widest, powerOfTwo(Math.ceilDiv(vectors, steps)));
      return new Tiling(aligned, team, Math.clamp(Math.ceilDiv(vectors, team), 1, steps));
    }
    int team = powerOfTwo(Math.ceilDiv(vectors, aligned ? 2 : 8));
    return team > LARGEST_TEAM
        ? new Tiling(aligned, LARGEST_TEAM, 0)
        : new Tiling(aligned, team, Math.max(1, Math.ceilDiv(vectors, team)));
  }

  private static int powerOfTwo(int least) {
    return least <= 1 ? 1 : Integer.highestOneBit(Math.min(least - 1, 1 << 20)) * 2;
  }

  /** Whether every wide operand can be moved in whole vectors. */
  static boolean isAligned(Evaluate op) {
    boolean aligned = op.frame().width() % (op.program().swaps() ? 2 * VECTOR : VECTOR) == 0;
    for (Input input : op.inputs()) {
      Matrix source = Evaluate.sourceOf(input);
      if (input != null && source != null && input.isWideIn(op.frame())) {
        aligned &= !(input instanceof Evaluate.Transposed) && isAligned(source);
      }
    }
    for (Output output : op.outputs()) {
      aligned &= output.matrix().columns() == 1 || isAligned(output.matrix());
    }
    return aligned;
  }

  private static boolean isAligned(Matrix x) {
    return x.type() != DataType.I32 && (x.offset() | (x.rows() > 1 ? x.stride() : 0)) % VECTOR == 0;
  }

  private void launch(Evaluate op, Tiling tiling, int mostSlices) {
    Frame frame = op.frame();
    int rows = frame.rows() * frame.heads();
    int strips = tiling.strips(frame.width());
    int slices = Math.ceilDiv(rows, tiling.threads() / tiling.team());
    long summed = op.outputs().stream().filter(out -> frame.sumsInto(out.matrix())).count();
    int padded = Math.ceilDiv(Math.max(1, frame.width()), VECTOR) * VECTOR;
    if (summed > 0) {
      // As many blocks as run at once: one that keeps rows needs some 100 registers a thread.
      long resident = op.program().reductions().isEmpty() ? 4 : 2;
      long blocks = resident * device.card().multiprocessors() * THREADS;
      long most = Math.min(blocks / tiling.threads() / strips, PARTIAL_SUMS / summed / padded);
      int turns = Math.ceilDiv(slices, Math.clamp(most, 1, mostSlices));
      slices = Math.ceilDiv(slices, Math.max(turns, LEAST_ROWS_A_TEAM));
    }

    List<Port> ports = new ArrayList<>();
    List<Object> arguments = new ArrayList<>(List.of(new Extent(rows, frame.width(), strips)));
    for (Input input : op.inputs()) {
      if (input == null || !op.program().reads(ports.size())) {
        ports.add(new Port(Access.UNUSED, "", false));
      } else {
        ports.add(port(input, frame));
        arguments.add(argument(input, frame));
      }
    }
    List<Evaluate> finishers = new ArrayList<>();
    for (Output output : op.outputs()) {
      Matrix to = output.matrix();
      boolean sums = frame.sumsInto(to);
      boolean accumulate = output.accumulate();
      if (sums && slices > 1) {
        long offset = (long) finishers.size() * slices * padded;
        to = new Matrix(partials.current().buffer(), offset, slices, to.columns(), padded);
        finishers.add(Evaluate.copy(new Evaluate.Values(to), output.matrix(), accumulate));
        accumulate = false;
      }
      ports.add(
          new Port(sums ? Access.SUMMED : Access.MEMORY, type(to), frame.isWide(to.columns())));
      arguments.add(
          new Operand(to, null, to.stride(), 1, frame.headStep(to.columns()), accumulate));
    }
    kernels
        .computeIfAbsent(new Variant(op.program(), ports, tiling, frame.heads()), this::compile)
        .launch(Grid.of(Math.multiplyExact(strips, slices), tiling.threads()), arguments.toArray());
    for (Evaluate finisher : finishers) {
      // Narrow strips, since each has only one block.
      boolean aligned = isAligned(finisher);
      launch(finisher, new Tiling(aligned, aligned ? 1 : 4, 1), 1);
    }
  }

  static Port port(Input input, Frame frame) {
    Access access =
        switch (input) {
          case Evaluate.Scalar _ -> Access.NUMBER;
          case Evaluate.Mask _ -> Access.MASK;
          case Evaluate.Lookup _ -> Access.LOOKED_UP;
          case Evaluate.Values _, Evaluate.Transposed _ -> Access.MEMORY;
        };
    Matrix source = Evaluate.sourceOf(input);
    return new Port(access, source == null ? "" : type(source), input.isWideIn(frame));
  }

  static Object argument(Input input, Frame frame) {
    int headStep = frame.headStep(input.columns());
    int rowStep = input.rows() == 1 ? 0 : 1;
    return switch (input) {
      case Evaluate.Scalar(float value) -> value;
      case Evaluate.Mask mask -> mask.dropout();
      case Evaluate.Lookup(Matrix table, Matrix ids) ->
          new Operand(table, ids, table.stride(), 1, headStep, false);
      case Evaluate.Values(Matrix x) ->
          new Operand(x, null, (long) rowStep * x.stride(), 1, headStep, false);
      case Evaluate.Transposed(Matrix x) ->
          new Operand(
              x, null, rowStep, x.stride(), Math.multiplyExact(headStep, x.stride()), false);
    };
  }

  static String type(Matrix x) {
    return switch (x.type()) {
      case F32 -> "float";
      case BF16 -> "bf16";
      case I32 -> "int";
      case FP8, FP8_WIDE -> throw new IllegalArgumentException("a formula cannot take " + x);
    };
  }

  private Kernel compile(Variant variant) {
    String function = FormulaSource.function(variant.program());
    String text = new FormulaSource(variant.program(), variant.ports()).text();
    KernelSource source =
        new KernelSource(function + ".cu", text, Map.of(), Map.of(), true)
            .define("TEAM", variant.tiling().team())
            .define("STEPS", variant.tiling().steps())
            .define("HEADS", variant.heads());
    return device.kernel(
        variant.tiling().aligned() ? source : source.define("UNALIGNED", 1), function);
  }
}
