package trellis.engine;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Learned;
import trellis.kernels.DataType;
import trellis.kernels.Dropout;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Scoring;

/**
 * Runs attention on a tape, with whatever it learns beside its queries, keys and values.
 *
 * @param learned a variant's parameters [heads, any]
 * @param bias the table [heads, buckets] of a relative bias, which layers may share
 */
public record Attender(Attention kernels, @Nullable Parameter learned, @Nullable Parameter bias) {
  /**
   * As {@link Operations#attend}. The layout's extras may give tokens' data and lists of blocks.
   *
   * @param data [key rows, any] in place of the layout's, if it is to get a gradient
   */
  public Tensor whole(Attention.Layout given, Tensor q, Tensor k, Tensor v, @Nullable Tensor data) {
    Tape tape = q.tape();
    Attention.Extras extras = extras(tape, Attention.Extras.orNone(given.extras()));
    Matrix exactData = data == null ? null : asF32(tape, data.valueBeside(q));
    Attention.Layout layout = given.with(exactData == null ? extras : extras.withData(exactData));
    var in = operands(q, k, v);
    Tensor out = tape.newTensor(q.rows(), in.outputWidth());
    Matrix result = out.value();
    Matrix statistics = tape.newMatrix(DataType.F32, q.rows(), layout.heads());
    var forward = new Attention.Forward(layout, in, result, statistics);
    kernels.run(forward);
    tape.attended(kernels, forward);
    tape.record(
        List.of(out),
        with(exactData, in.q(), in.k(), in.v(), result, statistics),
        () -> {
          Matrix dOut = out.gradient();
          Matrix scratch = tape.newMatrix(DataType.F32, q.rows(), layout.heads());
          Tensor.addGradientsBy(
              List.of(q, k, v),
              d -> {
                var gradients = new Attention.Operands(d.get(0), d.get(1), d.get(2));
                kernels.run(
                    new Attention.Backward(
                        layout, in, result, statistics, dOut, gradients, scratch));
              });
          List<Matrix> reads = with(exactData, in.q(), in.k(), in.v(), dOut);
          learn(tape, learned, Learned.PARAMETERS, forward, dOut, reads);
          learn(tape, bias, Learned.BIAS, forward, dOut, reads);
          if (data != null) {
            Matrix sums = tape.borrow(DataType.F32, data.rows(), data.columns());
            kernels.run(
                new Attention.ParameterGradient(layout, in, dOut, sums, false, Learned.DATA));
            data.addGradientBy(gradient -> tape.device().run(new Elementwise.Copy(sums, gradient)));
            tape.giveBack(sums);
          }
        });
    return out;
  }

  /** As {@link Operations#attendStep}. */
  public Tensor step(
      Attention.Cache cache, int heads, Scoring scoring, Tensor q, Tensor k, Tensor v) {
    Tape tape = inferenceTape(q);
    var in = operands(q, k, v);
    Tensor out = tape.newTensor(q.rows(), in.outputWidth());
    Attention.Extras extras = extras(tape, Attention.Extras.NONE);
    kernels.run(new Attention.Step(in, heads, cache, out.value(), extras, scoring));
    return out;
  }

  /**
   * Causal attention of a chunk of prompts to all that came before it, which also extends the
   * cache. It has no backward pass.
   */
  public Tensor prefill(
      Attention.Layout given, Attention.Entries cache, Tensor q, Tensor k, Tensor v) {
    Tape tape = inferenceTape(q);
    var chunk = operands(q, k, v);
    Tensor out = tape.newTensor(q.rows(), chunk.outputWidth());
    Attention.Layout layout = given.with(extras(tape, Attention.Extras.orNone(given.extras())));
    tape.scoped(
        () -> {
          int keys = cache.read().columns();
          var in =
              operands(q, tape.newTensor(keys, k.columns()), tape.newTensor(keys, v.columns()));
          Matrix statistics = tape.newMatrix(DataType.F32, q.rows(), layout.heads());
          var pass = new Attention.Forward(layout, in, out.value(), statistics);
          kernels.run(new Attention.Prefill(pass, chunk.k(), chunk.v(), cache));
        });
    return out;
  }

  private void learn(
      Tape tape,
      @Nullable Parameter parameter,
      Learned kind,
      Attention.Forward op,
      Matrix dOut,
      List<Matrix> reads) {
    if (parameter != null) {
      tape.addGradients(
          List.of(parameter),
          reads,
          adds ->
              kernels.run(
                  new Attention.ParameterGradient(
                      op.layout(), op.in(), dOut, parameter.gradient(), adds, kind)));
    }
  }

  private Attention.Extras extras(Tape tape, Attention.Extras given) {
    // Only the mask's key and site are used, so any rate will do.
    Dropout mask = kernels.needs().random() ? tape.dropout(0.5f) : null;
    return new Attention.Extras(
        learned == null ? null : learned.master(),
        mask == null ? null : mask.key(),
        mask == null ? 0 : mask.site(),
        bias == null ? given.bias() : bias.master(),
        given.data(),
        given.blocks());
  }

  private static Matrix asF32(Tape tape, Matrix x) {
    Matrix copy = tape.newMatrix(DataType.F32, x.rows(), x.columns());
    tape.device().run(new Elementwise.Copy(x, copy));
    return copy;
  }

  private static List<Matrix> with(@Nullable Matrix optional, Matrix... others) {
    return Stream.concat(Stream.of(others), Stream.ofNullable(optional)).toList();
  }

  private static Tape inferenceTape(Tensor q) {
    if (q.tape().isTraining()) {
      throw new IllegalStateException("cached attention has no backward pass");
    }
    return q.tape();
  }

  private static Attention.Operands operands(Tensor q, Tensor k, Tensor v) {
    return new Attention.Operands(q.value(), k.valueBeside(q), v.valueBeside(q));
  }
}
