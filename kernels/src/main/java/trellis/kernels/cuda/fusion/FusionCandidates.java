package trellis.kernels.cuda.fusion;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.PackedMatrix;
import trellis.kernels.cuda.formula.InlineFormulas;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/** The ways to carry a {@link FusedProduct} out. What a kernel cannot do is launched apart. */
record FusionCandidates(CudaContext device, Consumer<Op> plain) implements Tunable<FusedProduct> {
  @Override
  public String problem(FusedProduct work) {
    Matmul.Forward product = work.product();
    return "few rows: %s%s times %s into %s%s%s%s%s"
        .formatted(
            switch (work.before()) {
              case null -> "";
              case Evaluate op -> "the " + describe(op) + " of ";
              default -> "the norm of ";
            },
            product.x(),
            product.weights(),
            product.y().type(),
            product.bias() == null ? "" : ", bias",
            product.relu() ? ", relu" : "",
            product.accumulate() ? ", added" : "",
            work.after().stream()
                .map(each -> ", then " + describe(each.formula()) + " from " + each.firstColumn())
                .collect(Collectors.joining()));
  }

  /** Formulas of one name can differ, so a hash of the code tells them apart. */
  private static String describe(Evaluate op) {
    var code = new InlineFormulas();
    code.addAfter(op, 0);
    return op.name() + " #" + Integer.toHexString(code.header().hashCode());
  }

  @Override
  public List<Candidate<FusedProduct>> candidates(FusedProduct example) {
    Matmul.Forward product = example.product();
    boolean normalizes = example.before() instanceof Normalization.Forward;
    List<Candidate<FusedProduct>> all = new ArrayList<>();
    if (normalizes || !example.hasFormulas()) {
      for (int warps : FewRowsKernel.warpCounts(product, normalizes)) {
        all.add(new Candidate<>(warps + " warps", work -> runFewRows(work, warps)));
      }
    }
    if (StreamedKernel.suits(product) && (all.isEmpty() || example.hasFormulas())) {
      // Every block repeats the formula for all rows, which can cost more than its own launch.
      if (example.before() instanceof Evaluate && product.x().rows() > 1) {
        all.add(new Candidate<>("streamed after the norm", work -> runStreamed(work, false, 2)));
      }
      for (int resident : List.of(2, 1)) {
        all.add(
            new Candidate<>("streamed in " + resident, work -> runStreamed(work, true, resident)));
      }
    }
    var separately = new Candidate<FusedProduct>("separately", this::runSeparately);
    // A tuner in a hurry takes the first that is right, which should not unpack narrow weights.
    boolean unpacks = product.weights() instanceof PackedMatrix && !example.hasFormulas();
    all.add(unpacks ? all.size() : 0, separately);
    return all;
  }

  private void runSeparately(FusedProduct work) {
    Optional.ofNullable(work.before()).ifPresent(plain);
    if (work.hasFormulas()) {
      Tuning.of(device).run(this, FusedProduct.of(work.product()));
    } else {
      plain.accept(work.product());
    }
    work.after().forEach(each -> plain.accept(each.formula()));
  }

  private void runFewRows(FusedProduct work, int warps) {
    new FewRowsKernel(device).launch((Normalization.Forward) work.before(), work.product(), warps);
    work.after().forEach(each -> plain.accept(each.formula()));
  }

  private void runStreamed(FusedProduct work, boolean joinsBefore, int resident) {
    Evaluate joined = joinsBefore && work.before() instanceof Evaluate op ? op : null;
    if (joined == null) {
      Optional.ofNullable(work.before()).ifPresent(plain);
    }
    new StreamedKernel(device).launch(joined, work.product(), work.after(), resident);
  }

  @Override
  public void reference(FusedProduct standIns, List<Candidate<FusedProduct>> candidates) {
    runSeparately(standIns);
  }

  /** Packed weights stand in for themselves, since no candidate writes them. */
  @Override
  public FusedProduct standIns(FusedProduct work, Trial trial) {
    Matmul.Forward op = work.product();
    Matrix x = work.before() == null ? trial.input(op.x()) : trial.output(op.x(), false);
    Matrix y = trial.output(op.y(), op.accumulate());
    var product =
        new Matmul.Forward(
            x,
            op.weights() instanceof Matrix weights ? trial.constant(weights) : op.weights(),
            op.bias() == null ? null : trial.constant(op.bias()),
            op.relu(),
            y,
            op.accumulate());
    Op before =
        switch (work.before()) {
          case Normalization.Forward norm ->
              new Normalization.Forward(
                  trial.input(x),
                  new Normalization.Branch(trial.input(x), trial.constant(norm.gain()), null),
                  trial.constant(norm.gain()),
                  trial.constant(norm.shift()),
                  trial.output(x, false),
                  x,
                  trial.output(norm.statistics(), false));
          case Evaluate formula ->
              standIn(
                  formula, trial, trial::input, m -> m.equals(op.x()) ? x : trial.output(m, false));
          case null, default -> null;
        };
    UnaryOperator<Matrix> inY =
        m ->
            m.overlaps(op.y())
                ? y.columns(Epilogue.startIn(op.y(), m), m.columns())
                : trial.input(m);
    List<Epilogue> after =
        work.after().stream()
            .map(
                e ->
                    new Epilogue(
                        standIn(e.formula(), trial, inY, m -> trial.output(m, false)),
                        e.firstColumn(),
                        e.distance()))
            .toList();
    return new FusedProduct(before, product, after);
  }

  private static Evaluate standIn(
      Evaluate op, Trial trial, UnaryOperator<Matrix> input, UnaryOperator<Matrix> output) {
    List<Evaluate.@Nullable Input> inputs = new ArrayList<>();
    for (Evaluate.Input each : op.inputs()) {
      inputs.add(
          switch (each) {
            case Evaluate.Values(Matrix values) -> new Evaluate.Values(input.apply(values));
            case Evaluate.Lookup(Matrix table, Matrix ids) -> {
              int rows = Math.min(table.rows(), ids.columns() + 1);
              yield new Evaluate.Lookup(
                  trial.constant(table.rows(0, rows)),
                  trial.indices(
                      IntStream.range(0, ids.columns()).map(i -> rows - 1 - i).toArray()));
            }
            case null, default -> each;
          });
    }
    return new Evaluate(
        op.program(),
        op.frame(),
        inputs,
        op.outputs().stream()
            .map(out -> new Evaluate.Output(output.apply(out.matrix()), false))
            .toList());
  }

  @Override
  public double tolerance(FusedProduct work) {
    return 0x1p-6;
  }

  /** A formula may have no value for random inputs, as a logarithm has none for half of them. */
  @Override
  public boolean trustsFirst(FusedProduct work) {
    return work.hasFormulas();
  }
}
