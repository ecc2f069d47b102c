package trellis.kernels.cpu.formula;

import static trellis.kernels.cpu.vector.Simd.LANES;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Evaluate.Frame;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.rowwise.DropoutMask;
import trellis.kernels.cpu.runtime.Context;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Spans;
import trellis.kernels.formula.Operator;
import trellis.kernels.formula.Program;

/**
 * Runs a formula's generated passes, one after another on a block of rows that stays in the nearest
 * cache. With heads, a block is the heads of one row.
 */
public final class CpuFormula {
  private static final int BLOCK_ELEMENTS = 2048;

  /** Sums over rows are made in shares that depend only on the shape, and not on the threads. */
  private static final int MAX_SHARES = 64;

  private static final int SHARE_ELEMENTS = 32_768;

  /** A pass, and for each reduction that it finds, whether that is a sum. */
  private record Stage(FormulaLoop.Pass pass, List<Boolean> sums) {}

  private static final Map<FormulaLoop.Variant, List<Stage>> GENERATED = new ConcurrentHashMap<>();

  /** Shows the passes where a block's part of an operand lies. */
  private interface Port {
    /** The block starts at this row of the frame, and has {@code count} rows or heads. */
    void open(Block block, int port, int row, int count);
  }

  /** Gives an operand's elements one by one. */
  private interface Elements {
    float get(int row, int column);
  }

  private final Context cpu;
  private final Frame frame;
  private final int width;
  private final List<Port> ports = new ArrayList<>();
  private final List<Runnable> finishers = new ArrayList<>();
  private final List<Stage> stages;
  private final int reductions;
  private final int shares;
  private int blockRows;

  public static void run(Context cpu, Evaluate op) {
    new CpuFormula(cpu, op).run();
  }

  private CpuFormula(Context cpu, Evaluate op) {
    this.cpu = cpu;
    frame = op.frame();
    width = frame.width();
    blockRows = frame.heads() > 1 ? 1 : Math.clamp(BLOCK_ELEMENTS / Math.max(1, width), 1, 64);
    long elements = (long) frame.rows() * frame.columns();
    shares = Math.min(frame.rows(), Math.clamp(elements / SHARE_ELEMENTS, 1, MAX_SHARES));
    Program program = op.program();
    List<Boolean> wide = new ArrayList<>();
    List<Boolean> adds = new ArrayList<>();
    for (Evaluate.Input input : op.inputs()) {
      boolean read = input != null && program.reads(ports.size());
      wide.add(read && input != null && input.isWideIn(frame));
      ports.add(port(read ? input : null));
    }
    for (Evaluate.Output output : op.outputs()) {
      Matrix matrix = output.matrix();
      boolean summed = frame.sumsInto(matrix);
      wide.add(frame.isWide(matrix.columns()));
      adds.add(summed || output.accumulate());
      ports.add(summed ? partialSums(output) : inPlace(cpu.output(matrix)));
    }
    boolean ragged = width % (program.swaps() ? 2 * LANES : LANES) != 0;
    stages =
        GENERATED.computeIfAbsent(
            new FormulaLoop.Variant(program, wide, adds, ragged, frame.heads() > 1 ? width : 0),
            CpuFormula::generate);
    int count = 0;
    for (Stage stage : stages) {
      count += stage.sums().size();
    }
    reductions = count;
  }

  private static List<Stage> generate(FormulaLoop.Variant variant) {
    List<Program.Step> steps = variant.program().steps();
    List<List<Integer>> passes = new ArrayList<>(variant.program().reductions());
    passes.add(List.of());
    return passes.stream()
        .map(
            found ->
                new Stage(
                    FormulaLoop.generate(variant, found),
                    found.stream().map(r -> steps.get(r).operator() == Operator.ROW_SUM).toList()))
        .toList();
  }

  private void run() {
    long rowCost = (long) frame.columns() * ports.size();
    if (finishers.isEmpty()) {
      cpu.split(frame.rows(), rowCost, (first, end, _) -> new Block().run(first, end));
      return;
    }
    cpu.split(
        shares,
        rowCost * frame.rows() / Math.max(1, shares),
        (first, end, _) -> {
          Block block = new Block();
          for (block.share = first; block.share < end; block.share++) {
            block.run(firstRowOf(block.share), firstRowOf(block.share + 1));
          }
        });
    finishers.forEach(Runnable::run);
  }

  private int firstRowOf(int share) {
    return (int) ((long) frame.rows() * share / shares);
  }

  private Port port(Evaluate.@Nullable Input input) {
    return switch (input) {
      case null -> (_, _, _, _) -> {};
      case Evaluate.Scalar(float value) -> inPlace(new Floats(new float[] {value}, 0, 1, 1, 1));
      case Evaluate.Values(Matrix matrix) ->
          matrix.type() == DataType.I32
              ? copied(input, elementsOf(matrix))
              : inPlace(cpu.input(matrix));
      case Evaluate.Transposed(Matrix matrix) -> {
        Elements elements = elementsOf(matrix);
        yield copied(input, (i, j) -> elements.get(j, i));
      }
      case Evaluate.Lookup lookup -> lookUp(lookup);
      case Evaluate.Mask mask -> mask(DropoutMask.of(cpu, mask.dropout()));
    };
  }

  private Port inPlace(Floats x) {
    int rowStride = x.rows() == 1 ? 0 : x.stride();
    int stride = frame.heads() > 1 ? frame.headStep(x.columns()) : rowStride;
    return (block, port, row, _) -> block.set(port, x.data(), x.offset() + row * rowStride, stride);
  }

  private Port lookUp(Evaluate.Lookup lookup) {
    Ints ids = cpu.ints(lookup.ids());
    if (lookup.table().type() == DataType.I32) {
      Elements table = elementsOf(lookup.table());
      return copied(
          lookup, (row, column) -> ids.get(row) < 0 ? 0 : table.get(ids.get(row), column));
    }
    blockRows = 1;
    Floats table = cpu.input(lookup.table());
    return (block, port, row, _) -> {
      int id = ids.get(ids.columns() == 1 ? 0 : row);
      if (id < 0) {
        block.set(port, block.spare(port, width + 1), 0, 0);
      } else {
        block.set(port, table.data(), table.at(id), frame.headStep(table.columns()));
      }
    };
  }

  private Port mask(@Nullable DropoutMask mask) {
    return (block, port, row, count) -> {
      float[] values = block.spare(port, count * width);
      Arrays.fill(values, 0, count * width, 1);
      for (int i = 0; mask != null && i < count; i++) {
        mask.apply(row * frame.heads() + i, values, i * width, values, i * width, width);
      }
      block.set(port, values, 0, width);
    };
  }

  private Elements elementsOf(Matrix matrix) {
    return matrix.type() == DataType.I32 ? cpu.ints(matrix)::get : cpu.input(matrix)::get;
  }

  /** For an input whose rows do not lie in memory as floats. */
  private Port copied(Evaluate.Input input, Elements elements) {
    int columns = input.columns();
    int rowStep = input.rows() == 1 ? 0 : 1;
    return (block, port, row, count) -> {
      int rows = frame.heads() > 1 ? 1 : count;
      float[] values = block.spare(port, rows * columns);
      for (int r = 0; r < rows; r++) {
        for (int column = 0; column < columns; column++) {
          values[r * columns + column] = elements.get((row + r) * rowStep, column);
        }
      }
      block.set(port, values, 0, frame.heads() > 1 ? frame.headStep(columns) : columns);
    };
  }

  private Port partialSums(Evaluate.Output output) {
    Floats out = cpu.output(output.matrix());
    int columns = out.columns();
    float[] partials = new float[shares * columns];
    finishers.add(
        () -> {
          if (!output.accumulate()) {
            out.clearRows(0, 1);
          }
          Spans.addRows(partials, 0, columns, shares, out.data(), out.offset(), columns);
        });
    return (block, port, _, _) -> block.set(port, partials, block.share * columns, 0);
  }

  /** One thread's view of the operands. */
  private final class Block {
    private final float[][] arrays = new float[ports.size() + reductions][];
    private final int[] starts = new int[arrays.length];
    private final int[] strides = new int[arrays.length];
    private final float[][] spares = new float[ports.size()][0];
    int share;

    Block() {
      for (int port = ports.size(); port < arrays.length; port++) {
        set(port, new float[blockRows * frame.heads() * LANES], 0, LANES);
      }
    }

    void set(int port, float[] array, int start, int stride) {
      arrays[port] = array;
      starts[port] = start;
      strides[port] = stride;
    }

    /** A port's own array, which starts as zeros. */
    float[] spare(int port, int length) {
      if (spares[port].length < length) {
        spares[port] = new float[length];
      }
      return spares[port];
    }

    void run(int first, int end) {
      for (int row = first; row < end; row += blockRows) {
        int count = Math.min(blockRows, end - row) * frame.heads();
        int port = 0;
        for (; port < ports.size(); port++) {
          ports.get(port).open(this, port, row, count);
        }
        for (Stage stage : stages) {
          stage.pass().run(arrays, starts, strides, count, width);
          for (boolean sum : stage.sums()) {
            Spans.reduceEach(arrays[port++], count, sum);
          }
        }
      }
    }
  }
}
