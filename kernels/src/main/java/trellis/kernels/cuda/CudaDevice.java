package trellis.kernels.cuda;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import jcuda.CudaException;
import trellis.kernels.AllReduce;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Lanes;
import trellis.kernels.Matrix;
import trellis.kernels.Op;
import trellis.kernels.TensorSource;
import trellis.kernels.WeightMatrix;
import trellis.kernels.WeightType;
import trellis.kernels.checks.Checks;
import trellis.kernels.checks.Dispatcher;
import trellis.kernels.cuda.foreign.Driver;
import trellis.kernels.cuda.fusion.StepFusion;
import trellis.kernels.cuda.matmul.CudaProducts;
import trellis.kernels.cuda.matmul.Gemm;
import trellis.kernels.cuda.matmul.HopperProduct;
import trellis.kernels.cuda.matmul.JcublasGemm;
import trellis.kernels.cuda.matmul.LtGemm;
import trellis.kernels.cuda.runtime.Activity;
import trellis.kernels.cuda.runtime.Card;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.runtime.CudaMemory;
import trellis.kernels.cuda.runtime.CudaWeights;
import trellis.kernels.cuda.runtime.DiskCache;
import trellis.kernels.cuda.runtime.Gpu;
import trellis.kernels.cuda.runtime.KernelCompiler;
import trellis.kernels.cuda.runtime.KernelLaunch;
import trellis.kernels.cuda.runtime.Launcher;
import trellis.kernels.cuda.runtime.NcclAllReduce;
import trellis.kernels.cuda.runtime.Preconditions;
import trellis.kernels.cuda.runtime.Programs;
import trellis.kernels.cuda.runtime.Streams;
import trellis.kernels.cuda.runtime.Transfers;
import trellis.kernels.cuda.runtime.UserKernel;
import trellis.kernels.cuda.tuning.Tuning;

/**
 * An NVIDIA GPU, Ampere or newer. It is fastest where widths, strides and offsets are multiples of
 * 8.
 */
public final class CudaDevice implements CudaContext {
  /** The library that multiplies matrices. */
  public enum GemmLibrary {
    CUBLASLT,
    JCUBLAS
  }

  /**
   * How to open a device.
   *
   * @param precision BF16, F32, or FP8: BF16, but for the products of linear layers in training
   * @param lanes how many streams independent work may use. With more than one, from sm_90, a
   *     kernel is also launched while the one before it ends
   * @param weights what frozen weights are packed in
   */
  public record Options(
      int ordinal, DataType precision, GemmLibrary gemm, int lanes, WeightType weights) {
    public static final int DEFAULT_LANES = 4;

    /** Each lane takes a workspace of its own. */
    public static final int MAX_LANES = Streams.MOST;

    private static final int FIRST_WITH_FP8 = 89;

    public Options {
      if (precision == DataType.I32
          || precision == DataType.FP8_WIDE
          || lanes < 1
          || lanes > MAX_LANES) {
        throw new IllegalArgumentException(
            "a device needs BF16, F32 or FP8, and from 1 to " + MAX_LANES + " lanes");
      }
    }

    /** With weights of the same precision. */
    public Options(int ordinal, DataType precision, GemmLibrary gemm, int lanes) {
      this(
          ordinal,
          precision,
          gemm,
          lanes,
          switch (precision) {
            case F32 -> WeightType.F32;
            case FP8 -> WeightType.FP8;
            default -> WeightType.BF16;
          });
    }

    public Options(int ordinal, DataType precision) {
      this(ordinal, precision, GemmLibrary.CUBLASLT, DEFAULT_LANES);
    }

    private void requireSupportedBy(Card card) {
      if (precision == DataType.FP8
          && (card.capability() < FIRST_WITH_FP8 || gemm != GemmLibrary.CUBLASLT)) {
        throw new DeviceException(
            "fp8 needs cuBLASLt and a GPU of sm_89 or newer: %s is sm_%d"
                .formatted(card.name(), card.capability()));
      }
    }
  }

  private final Options options;
  private final Gpu gpu;
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();
  private final CudaMemory memory;
  private final Streams streams;
  private final Transfers transfers;
  private final Launcher launcher;
  private final Preconditions preconditions;
  private final Dispatcher dispatcher;
  private final Map<Kernel, Kernel> userKernels = new HashMap<>();
  private final KernelCompiler compiler;
  private final Programs programs;
  private final Gemm gemm;
  private final Tuning tuning;
  private final CudaOps ops;
  private final StepFusion fusion;
  private final Internals internals;
  private final Map<Class<?>, Object> shared = new HashMap<>();

  /** Whether this machine has an NVIDIA GPU that is not hidden from it, usable or not. */
  public static boolean isPresent() {
    return Driver.find().map(Driver::hasDevice).orElse(Files.exists(Path.of("/dev/nvidia0")));
  }

  /** How many GPUs this process may use. */
  public static int count() {
    return Driver.find().map(Driver::deviceCount).orElse(0);
  }

  /**
   * Opens a GPU.
   *
   * @throws trellis.kernels.DeviceException naming what is missing
   */
  public static CudaDevice open(Options options) {
    return new CudaDevice(options);
  }

  private CudaDevice(Options options) {
    this.options = options;
    gpu = Gpu.open(options.ordinal());
    try {
      options.requireSupportedBy(gpu.card());
      memory = new CudaMemory(gpu);
      cleanUp.push(memory::close);
      streams = new Streams(this, gpu, options.lanes());
      cleanUp.push(streams::close);
      transfers = new Transfers(gpu, memory, streams);
      cleanUp.push(transfers::close);
      gemm =
          switch (options.gemm()) {
            case CUBLASLT -> new LtGemm(gpu, memory, streams);
            case JCUBLAS -> new JcublasGemm(gpu, memory, streams);
          };
      cleanUp.push(gemm::close);
      DiskCache cache = new DiskCache(DiskCache.defaultFolder());
      compiler = new KernelCompiler(gpu.card(), precision(), cache);
      launcher = new Launcher(gpu, streams);
      preconditions = new Preconditions(this, memory, launcher);
      dispatcher = new Dispatcher(this, preconditions);
      programs = new Programs(gpu, memory, streams, launcher, compiler);
      cleanUp.push(programs::close);
      cleanUp.push(launcher::close);
      cleanUp.push(transfers::synchronize);
      internals = new Internals(gpu, memory, streams, launcher, programs, dispatcher);
      tuning = Tuning.of(this);
      ops = CudaOps.of(this, gemm, memory, streams, transfers);
      fusion = new StepFusion(this, ops::run);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  @Override
  public Card card() {
    return gpu.card();
  }

  @Override
  public String gemmName() {
    return gemm.name();
  }

  @Override
  public KernelCompiler compiler() {
    return compiler;
  }

  public Tuning tuning() {
    return tuning;
  }

  @Override
  public synchronized Kernel kernel(KernelSource source, String function) {
    Kernel kernel = programs.kernel(source, function);
    return source.awaitsInputs()
        ? kernel
        : userKernels.computeIfAbsent(kernel, _ -> new UserKernel(this, kernel, source, function));
  }

  /** Every source that this device has compiled or loaded. */
  public Set<KernelSource> loadedSources() {
    return programs.sources();
  }

  /** The kernels that some work would launch, but for the libraries'. It does not run. */
  public synchronized List<KernelLaunch> launchesOf(Runnable work) {
    return programs.launchesOf(work);
  }

  @Override
  public synchronized double time(Runnable work) {
    launcher.requireNoCapture("a timer");
    Kernel pause = programs.kernel(KernelSource.builtIn("pause.cu"), "pause");
    return launcher.time(() -> pause.launch(Grid.of(1, 1)), work);
  }

  @Override
  public Optional<AllReduce.Link> joinRanks(
      int rank, int ranks, UnaryOperator<byte[]> fromFirstRank) {
    return Optional.of(
        new NcclAllReduce(gpu, memory, streams, launcher, rank, ranks, fromFirstRank));
  }

  @Override
  public Map<String, String> tunedChoices() {
    return tuning.choices();
  }

  @Override
  public void adoptChoices(Map<String, String> earlier) {
    tuning.adopt(earlier);
  }

  public Activity activity() {
    return new Activity(
        launcher.launches(),
        launcher.capturedLaunches(),
        launcher.replays(),
        memory.allocations(),
        transfers.waits(),
        transfers.bytesRead());
  }

  @Override
  public Internals internals() {
    return internals;
  }

  @Override
  public synchronized <T> T shared(Class<T> kind, Function<CudaContext, T> create) {
    if (!shared.containsKey(kind)) {
      shared.put(kind, create.apply(this));
    }
    return kind.cast(shared.get(kind));
  }

  CudaProducts products() {
    return ops.products();
  }

  @Override
  public String name() {
    return "cuda:" + options.ordinal() + " (" + card().name() + ")";
  }

  @Override
  public DataType precision() {
    return options.precision() == DataType.FP8 ? DataType.BF16 : options.precision();
  }

  @Override
  public WeightType weightType() {
    return options.weights();
  }

  @Override
  public Kind kind() {
    return Kind.GPU;
  }

  @Override
  public boolean plansEachShape() {
    return true;
  }

  @Override
  public boolean isAsynchronous() {
    return true;
  }

  @Override
  public synchronized Buffer allocate(DataType type, long length) {
    return memory.allocate(type, length);
  }

  @Override
  public synchronized WeightMatrix pack(TensorSource from, WeightType type) {
    Checks.requireWeights(from);
    if (CudaWeights.suits(from, type)) {
      launcher.requireNoCapture("a transfer");
      return CudaWeights.pack(from, type, memory, transfers);
    }
    Matrix plain = allocate(precision(), from.rows(), from.columns());
    load(plain, from);
    return plain;
  }

  @Override
  public synchronized Memory memory() {
    return memory.usage();
  }

  @Override
  public synchronized void write(Matrix to, float[] values) {
    host().write(to, values);
  }

  @Override
  public synchronized void write(Matrix to, int[] values) {
    host().write(to, values);
    preconditions.writtenByHost(to, values);
  }

  @Override
  public synchronized float[] readFloats(Matrix from) {
    return host().readFloats(from);
  }

  @Override
  public synchronized int[] readInts(Matrix from) {
    return host().readInts(from);
  }

  @Override
  public synchronized void synchronize() {
    host().synchronize();
  }

  private Transfers host() {
    launcher.requireNoCapture("a transfer or a wait");
    return transfers;
  }

  @Override
  public synchronized Replay capture(Runnable work) {
    prepare(work);
    return preconditions.capture(work);
  }

  @Override
  public synchronized void checkBeforeRunning(Runnable check) {
    preconditions.require(new Preconditions.OfHost(check));
  }

  @Override
  public Replay captureInference(Runnable work) {
    return capture(() -> fusion.during(work));
  }

  @Override
  public Replay captureInOrder(Runnable work) {
    return capture(() -> launcher.inOrder(work));
  }

  @Override
  public synchronized List<Timing> profile(Runnable work) {
    prepare(work);
    return launcher.profile(work);
  }

  private void prepare(Runnable work) {
    tuning.tuneFor(() -> launcher.rehearse(work));
  }

  @Override
  public void section(String name) {
    launcher.section(name);
  }

  @Override
  public long gradientBatchWeights() {
    return gemm instanceof LtGemm ? HopperProduct.weightsThatFill(this) : 0;
  }

  @Override
  public Lanes lanes() {
    return streams;
  }

  @Override
  public void run(Op op) {
    dispatcher.run(
        op,
        () -> {
          if (!fusion.takes(op)) {
            ops.run(op);
          }
        });
  }

  @Override
  public int normPartialRows(int rows) {
    return ops.normalization().partialRows(rows);
  }

  @Override
  public synchronized void close() {
    if (gpu.isClosed()) {
      return;
    }
    try (gpu) {
      gpu.bind();
      cleanUp.forEach(Runnable::run);
      for (Object part : shared.values()) {
        if (part instanceof Part closable) {
          closable.close();
        }
      }
    } catch (CudaException lost) {
      // After a kernel's fault every call fails, and releasing the context frees everything.
    }
  }
}
