package trellis.bench.kernels;

import static trellis.kernels.DataType.F32;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.bench.kernels.Workload.Calls;
import trellis.bench.kernels.Workload.Cost;
import trellis.engine.Activations;
import trellis.engine.Formula;
import trellis.engine.layers.RmsNorm;
import trellis.engine.layers.Rotary;
import trellis.kernels.DataType;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.Evaluate.Frame;
import trellis.kernels.Evaluate.Input;
import trellis.kernels.Evaluate.Lookup;
import trellis.kernels.Evaluate.Output;
import trellis.kernels.Evaluate.Values;
import trellis.kernels.Matrix;
import trellis.kernels.Op;
import trellis.kernels.formula.Program;

/** Single passes over [rows, width] activations: the plain ones, and those made from formulas. */
record ElementwiseWorkloads(DataType type, int rows, int width) {
  private static final int HEAD_SIZE = 64;
  private static final int POSITIONS = 32;

  private interface Maker {
    Op make(Supply supply);
  }

  List<Workload> all() {
    return List.of(
        plain("zero", 1, s -> new Elementwise.Zero(s.output(rows, width))),
        plain("copy", 2, s -> new Elementwise.Copy(in(s), s.output(rows, width))),
        plain(
            "combine", 3, s -> new Elementwise.Combine(2, in(s), -1, in(s), s.output(rows, width))),
        plain("multiply", 3, s -> new Elementwise.Multiply(in(s), in(s), s.output(rows, width))),
        new Workload("formula/swiglu", List.of(rows, width), moving(3), moving(8), this::swiglu),
        new Workload("formula/rms-norm", List.of(rows, width), moving(2), moving(5), this::rmsNorm),
        new Workload("formula/rope", List.of(rows, width), moving(2), moving(4), this::rope));
  }

  private Matrix in(Supply supply) {
    return supply.input(rows, width);
  }

  private Cost moving(int matrices) {
    return new Cost((double) matrices * rows * width * type.bytes(), 0);
  }

  private Workload plain(String name, int matrices, Maker maker) {
    return new Workload(
        "elementwise/" + name,
        List.of(rows, width),
        moving(matrices),
        null,
        supply -> {
          Op op = maker.make(supply);
          return Calls.of(() -> supply.device().run(op));
        });
  }

  private Calls swiglu(Supply supply) {
    List<Input> inputs = List.of(new Values(in(supply)), new Values(in(supply)));
    return calls(
        supply,
        Activations.SWIGLU,
        1,
        inputs,
        supply.output(rows, width),
        supply.output(rows, width));
  }

  private Calls rmsNorm(Supply supply) {
    List<Input> inputs = List.of(new Values(in(supply)), new Values(supply.input(F32, 1, width)));
    return calls(
        supply,
        RmsNorm.FORMULA,
        1,
        inputs,
        supply.output(rows, width),
        supply.output(F32, 1, width));
  }

  private Calls rope(Supply supply) {
    Matrix positions = supply.constant(IntStream.range(0, rows).map(r -> r % POSITIONS).toArray());
    List<Input> inputs =
        List.of(
            new Values(in(supply)),
            new Lookup(supply.input(F32, POSITIONS, HEAD_SIZE), positions),
            new Lookup(supply.input(F32, POSITIONS, HEAD_SIZE), positions));
    return calls(supply, Rotary.FORMULA, width / HEAD_SIZE, inputs, supply.output(rows, width));
  }

  /** The gradients are those of the first inputs. */
  private Calls calls(
      Supply supply, Formula formula, int heads, List<Input> inputs, Matrix... gradients) {
    Frame frame = new Frame(rows, heads, width / heads);
    Program derived = formula.backward(IntStream.range(0, gradients.length).toArray());
    Input upstream = new Values(supply.upstream(rows, width));
    Op forward =
        new Evaluate(formula.forward(), frame, inputs, outputs(supply.output(rows, width)));
    Op backward =
        new Evaluate(
            derived,
            frame,
            Stream.concat(inputs.stream(), Stream.of(upstream)).toList(),
            outputs(gradients));
    return Calls.of(() -> supply.device().run(forward), () -> supply.device().run(backward));
  }

  private static List<Output> outputs(Matrix... matrices) {
    return Stream.of(matrices).map(matrix -> new Output(matrix, false)).toList();
  }
}
