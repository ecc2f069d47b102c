package trellis.kernels.cuda.attention;

import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;
import trellis.kernels.Scoring;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaContext;

/** A user's kernel for one head size. The built-in ones do whatever it leaves out, by its hooks. */
final class CustomAttention implements AttentionKernels {
  private final CudaContext device;
  private final AttentionKernels builtIn;
  private final KernelSource source;
  private final String name;
  private final boolean knowsValueSize;
  private final boolean hasBackward;
  private final boolean hasStep;
  private final boolean hasHooks;
  private final boolean takesMaps;
  private final int headSize;
  private final Settings settings;

  /** The user's constants, which only the compiler can work out. */
  private record Settings(int threads, int tile, int sharedBytes) {}

  CustomAttention(
      CudaContext device, AttentionVariant variant, int headSize, AttentionKernels builtIn) {
    this.device = device;
    this.headSize = headSize;
    this.builtIn = builtIn;
    AttentionCode code = variant.contents();
    name = variant.name();
    knowsValueSize = code.knowsValueSize();
    hasBackward = code.hasBackward();
    hasStep = code.hasStep();
    hasHooks = !code.hooks().isEmpty();
    takesMaps = code.takesMaps();
    if (takesMaps) {
      HopperAttention.require(device, headSize, variant.name());
    }
    source =
        KernelSource.builtIn("attention_custom.cu")
            .define("HEAD_SIZE", headSize)
            .define("HAS_BACKWARD", hasBackward ? 1 : 0)
            .define("CARD_SHARED_BYTES", device.card().sharedBytes())
            .define("HAS_STEP", hasStep ? 1 : 0)
            .define("HAS_HOOKS", hasHooks ? 1 : 0)
            .define("TAKES_MAPS", takesMaps ? 1 : 0)
            .header("custom.cuh", KernelSource.located(variant.name(), variant.text()));
    try (Buffer buffer = device.allocate(DataType.I32, 3)) {
      Matrix found = Matrix.of(buffer, 1, 3);
      device
          .kernel(source.define("HEADS_PER_KEY", 1), "attention_custom_settings")
          .launch(Grid.of(1, 1), found);
      int[] values = device.readInts(found);
      settings = new Settings(values[0], values[1], values[2]);
    }
  }

  @Override
  public int tile() {
    return settings.tile();
  }

  @Override
  public Needs needs() {
    return builtIn.needs();
  }

  @Override
  public void forward(Forward op) {
    if (isPlacedElsewhere(op.layout())) {
      builtIn.forward(op);
    } else {
      launch("forward", op.layout(), op.layout().queries().maxLength(), op);
    }
  }

  @Override
  public void backward(Backward op) {
    if (hasBackward && !isPlacedElsewhere(op.layout())) {
      int longest = Math.max(op.layout().queries().maxLength(), op.layout().keys().maxLength());
      launch("backward", op.layout(), longest, op);
    } else {
      // The built-in pass needs its own statistics, and outputs that agree with its own weights.
      Matrix out =
          AttentionScratch.OUTPUTS.activations(device, op.out().rows(), op.out().columns());
      builtIn.forward(new Forward(op.layout(), op.in(), out, op.statistics()));
      builtIn.backward(
          new Backward(
              op.layout(), op.in(), out, op.statistics(), op.dOut(), op.gradients(), op.scratch()));
    }
  }

  @Override
  public void step(Step op) {
    if (hasStep) {
      requireKnown(op, op.heads(), op.scoring());
      kernel("step", AttentionMacros.of(op)).launch(grid(op.out().rows(), op.heads()), op);
    } else {
      builtIn.step(op);
    }
  }

  @Override
  public void prefill(Prefill op) {
    builtIn.prefill(op);
  }

  /** A user's functions take a query's place in its sequence to be its position. */
  private boolean isPlacedElsewhere(Layout layout) {
    return layout.isShifted() || (hasHooks && layout.positions() != null);
  }

  @Override
  public void parameterGradient(ParameterGradient op) {
    builtIn.parameterGradient(op);
  }

  private void launch(String pass, Layout layout, int longest, Pass op) {
    int tiles = Math.max(1, Math.ceilDiv(longest, settings.tile()));
    long blocks = Math.max(1, (long) layout.queries().count() * layout.heads() * tiles);
    Object[] arguments =
        takesMaps
            ? new Object[] {op, tiles, HopperAttention.Maps.of(op)}
            : new Object[] {op, tiles};
    requireKnown(op, layout.heads(), layout.scoring());
    kernel(pass, AttentionMacros.of(layout, op.in()))
        .launch(grid(Math.toIntExact(blocks), 1), arguments);
  }

  private Grid grid(int blocksX, int blocksY) {
    return new Grid(blocksX, blocksY, settings.threads(), settings.sharedBytes());
  }

  /** Refuses what a user's function would silently leave out. */
  private void requireKnown(Pass op, int heads, Scoring scoring) {
    Operands in = op.in();
    if (CudaAttention.headSize(in, heads) != headSize) {
      throw new IllegalArgumentException("this kernel was compiled for heads of " + headSize);
    }
    if (scoring.changesScores()
        || scoring.window() > 0
        || Extras.orNone(op.extras()).blocks() != null) {
      throw new DeviceException(
          ("attention '%s' is a whole kernel, which knows no window, soft cap, relative bias or"
                  + " lists of blocks; hooks alone would combine with those")
              .formatted(name));
    }
    if (in.v().columns() != in.k().columns() && !knowsValueSize) {
      throw new DeviceException(
          "the values are narrower than the keys, but attention '%s' never reads VALUE_SIZE"
              .formatted(name));
    }
  }

  private Kernel kernel(String pass, AttentionMacros macros) {
    return device.kernel(macros.applyTo(source), "attention_custom_" + pass);
  }
}
