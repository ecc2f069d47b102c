package trellis.kernels.cuda;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** Linear layers on a {@link Gemm}, with each epilogue fused or not, whichever is faster. */
final class CudaProducts {
  private final CudaDevice device;
  private final Launcher launcher;
  private final Gemm gemm;
  private final Tuning tuning;
  private final ColumnSums columnSums;
  private final CudaElementwise elementwise;
  private final Map<String, List<Consumer<Product>>> routesByShape = new HashMap<>();
  private final Map<String, Product> untuned = new LinkedHashMap<>();

  CudaProducts(
      CudaDevice device, Launcher launcher, Gemm gemm, Tuning tuning, ColumnSums columnSums) {
    this.device = device;
    this.launcher = launcher;
    this.gemm = gemm;
    this.tuning = tuning;
    this.columnSums = columnSums;
    this.elementwise = new CudaElementwise(device);
  }

  void forward(Matmul.Forward op) {
    run(
        new Product(
            op.x(),
            false,
            op.weights(),
            true,
            op.y(),
            op.accumulate(),
            op.bias(),
            op.relu(),
            null));
  }

  void inputGradient(Matmul.InputGradient op) {
    run(
        new Product(
            op.dy(), false, op.weights(), false, op.dx(), op.accumulate(), null, false, null));
  }

  void inputGradientThroughRelu(Matmul.InputGradientThroughRelu op) {
    inputGradient(new Matmul.InputGradient(op.dy(), op.weights(), op.dx(), false));
    elementwise.reluBackward(op.x(), op.dx());
  }

  void weightGradient(Matmul.WeightGradient op) {
    if (op.dy().rows() > 0) {
      run(
          new Product(
              op.dy(),
              true,
              op.x(),
              false,
              op.dWeights(),
              op.accumulate(),
              null,
              false,
              op.dBias()));
    } else if (!op.accumulate()) {
      elementwise.zero(op.dWeights());
      if (op.dBias() != null) {
        elementwise.zero(op.dBias());
      }
    }
  }

  private void run(Product product) {
    if (PlainProduct.isNeededFor(product)) {
      new PlainProduct(device, columnSums).run(product);
      return;
    }
    if (product.out().size() == 0) {
      return;
    }
    String shape = product.shape();
    List<Consumer<Product>> routes = routesByShape.computeIfAbsent(shape, s -> routes(product));
    var choice = tuning.choice(shape);
    if (choice.isEmpty() && launcher.isRehearsing()) {
      untuned.putIfAbsent(shape, product);
    }
    routes.get(Math.clamp(choice.orElse(0), 0, routes.size() - 1)).accept(product);
  }

  private List<Consumer<Product>> routes(Product example) {
    device.bind();
    List<Consumer<Product>> routes = new ArrayList<>();
    for (Consumer<Product> algorithm : gemm.algorithms(example)) {
      routes.add(product -> multiply(algorithm, product));
    }
    // A fused bias is never slower than another pass; fused sums often are.
    if (example.hasEpilogue() && (routes.isEmpty() || example.sumsOfA() != null)) {
      int position = 0;
      for (Consumer<Product> algorithm : gemm.algorithms(example.withoutEpilogue())) {
        routes.add(
            position++,
            product -> {
              multiply(algorithm, product.withoutEpilogue());
              finish(product);
            });
      }
    }
    if (routes.isEmpty()) {
      throw new IllegalArgumentException(gemm.name() + " has no algorithm for " + example.shape());
    }
    return routes;
  }

  private void multiply(Consumer<Product> algorithm, Product product) {
    launcher.submit(
        product.name(),
        product.a().bytes() + product.b().bytes() + product.out().bytes(),
        2 * product.out().size() * product.depth(),
        () -> algorithm.accept(product));
  }

  private void finish(Product product) {
    if (product.sumsOfA() != null) {
      columnSums.sum(product.a(), product.sumsOfA(), null, null, product.accumulate());
    } else {
      elementwise.addBias(product.out(), product.bias(), product.relu());
    }
  }

  /** Times the routes of the products that a rehearsal meets for the first time. */
  void tuneFor(Runnable rehearsal) {
    untuned.clear(); // A rehearsal that ran out of memory has left products whose memory is gone.
    rehearsal.run();
    try {
      untuned.forEach(this::tune);
    } catch (DeviceException.OutOfMemory noRoomToTry) {
      // The library's first choice serves for the rest.
      untuned.keySet().stream()
          .filter(shape -> tuning.choice(shape).isEmpty())
          .forEach(tuning::settleForFirst);
    } finally {
      untuned.clear();
    }
  }

  private void tune(String shape, Product product) {
    Matrix out = product.out();
    int sumCount = product.a().columns();
    try (Buffer spareOut = device.allocate(out.type(), (long) out.rows() * out.stride());
        Buffer spareSums = device.allocate(DataType.F32, sumCount)) {
      Product trial =
          product.into(
              new Matrix(spareOut, 0, out.rows(), out.columns(), out.stride()),
              Matrix.of(spareSums, 1, sumCount));
      List<Runnable> trials = new ArrayList<>();
      for (Consumer<Product> route : routesByShape.getOrDefault(shape, List.of())) {
        trials.add(() -> route.accept(trial));
      }
      tuning.measure(shape, trials);
    }
  }
}
