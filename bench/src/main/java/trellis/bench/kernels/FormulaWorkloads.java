package trellis.bench.kernels;

import static trellis.kernels.DataType.F32;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.engine.Activations;
import trellis.engine.Formula;
import trellis.engine.layers.RmsNorm;
import trellis.engine.layers.Rotary;
import trellis.kernels.DataType;
import trellis.kernels.Evaluate;
import trellis.kernels.Evaluate.Frame;
import trellis.kernels.Evaluate.Input;
import trellis.kernels.Evaluate.Output;
import trellis.kernels.Evaluate.Values;
import trellis.kernels.Matrix;

/** The generated kernels of a modern language model, at two widths. */
final class FormulaWorkloads {
  private static final int POSITIONS = 512;

  private FormulaWorkloads() {}

  static List<Workload> all(DataType type, int rows, int width) {
    return List.of(
        rmsNorm(new Frame(rows, 1, width), type),
        rmsNorm(new Frame(rows, 1, 4 * width), type),
        swiglu(new Frame(rows, 1, width), type),
        swiglu(new Frame(rows, 1, 4 * width), type),
        rope(new Frame(rows, width / 64, 64), type),
        rope(new Frame(rows, 4 * width / 128, 128), type));
  }

  private static Workload rmsNorm(Frame frame, DataType type) {
    return new Workload(
        "formula/rms-norm",
        List.of(frame.rows(), frame.width()),
        moving(2, frame, type),
        moving(5, frame, type),
        supply ->
            calls(
                supply,
                RmsNorm.FORMULA,
                frame,
                List.of(input(supply, frame), new Values(supply.input(F32, 1, frame.width()))),
                List.of(output(supply, frame), supply.output(F32, 1, frame.width()))));
  }

  private static Workload swiglu(Frame frame, DataType type) {
    return new Workload(
        "formula/swiglu",
        List.of(frame.rows(), frame.width()),
        moving(3, frame, type),
        moving(8, frame, type),
        supply ->
            calls(
                supply,
                Activations.SWIGLU,
                frame,
                List.of(input(supply, frame), input(supply, frame)),
                List.of(output(supply, frame), output(supply, frame))));
  }

  private static Workload rope(Frame frame, DataType type) {
    int size = frame.width();
    int[] places = IntStream.range(0, frame.rows()).map(row -> row % POSITIONS).toArray();
    float[] angles = Rotary.table(size, POSITIONS, 10_000);
    return new Workload(
        "formula/rope",
        List.of(frame.rows(), frame.heads(), size),
        moving(2, frame, type),
        moving(4, frame, type),
        supply -> {
          Matrix table = supply.constant(angles).reshape(POSITIONS, 2 * size);
          Matrix positions = supply.constant(places);
          List<Input> inputs =
              List.of(
                  input(supply, frame),
                  new Evaluate.Lookup(table.columns(0, size), positions),
                  new Evaluate.Lookup(table.columns(size, size), positions));
          return calls(supply, Rotary.FORMULA, frame, inputs, List.of(output(supply, frame)));
        });
  }

  /** The gradients are those of the first inputs. */
  private static Calls calls(
      Supply supply, Formula formula, Frame frame, List<Input> inputs, List<Matrix> gradients) {
    var result = new Output(output(supply, frame), false);
    var forward = new Evaluate(formula.forward(), frame, inputs, List.of(result));
    List<Input> withUpstream = new ArrayList<>(inputs);
    withUpstream.add(new Values(supply.upstream(frame.rows(), frame.columns())));
    var backward =
        new Evaluate(
            formula.backward(IntStream.range(0, gradients.size()).toArray()),
            frame,
            withUpstream,
            gradients.stream().map(gradient -> new Output(gradient, false)).toList());
    return Calls.of(() -> supply.device().run(forward), () -> supply.device().run(backward));
  }

  private static Input input(Supply supply, Frame frame) {
    return new Values(supply.input(frame.rows(), frame.columns()));
  }

  private static Matrix output(Supply supply, Frame frame) {
    return supply.output(frame.rows(), frame.columns());
  }

  private static Cost moving(int matrices, Frame frame, DataType type) {
    return new Cost((double) matrices * frame.rows() * frame.columns() * type.bytes(), 0);
  }
}
