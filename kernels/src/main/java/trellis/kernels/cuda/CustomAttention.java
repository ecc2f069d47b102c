package trellis.kernels.cuda;

import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;

/** A user's kernel for one head size. The built-in ones do whatever it leaves out. */
final class CustomAttention implements AttentionKernels {
  private final CudaDevice device;
  private final KernelSource source;
  private final boolean hasBackward;
  private final int headSize;
  private final int threads;
  private final int tile;
  private final int sharedBytes;

  CustomAttention(CudaDevice device, AttentionVariant variant, int headSize) {
    this.device = device;
    this.headSize = headSize;
    hasBackward = variant.defines("backward");
    source =
        KernelSource.builtIn("attention_custom.cu")
            .define("HEAD_SIZE", headSize)
            .define("HAS_BACKWARD", hasBackward ? 1 : 0)
            .header("custom.cuh", variant.header());
    // Only the compiler can work out the user's constants.
    try (Buffer buffer = device.allocate(DataType.I32, 3)) {
      Matrix settings = Matrix.of(buffer, 1, 3);
      device.kernel(source, "attention_custom_settings").launch(Grid.of(1, 1), settings);
      int[] values = device.readInts(settings);
      threads = values[0];
      tile = values[1];
      sharedBytes = values[2];
    }
  }

  @Override
  public void forward(Forward op) {
    launch("forward", op.layout(), op.in(), op.layout().queries().maxLength(), op);
  }

  @Override
  public void backward(Backward op) {
    if (hasBackward) {
      int longest = Math.max(op.layout().queries().maxLength(), op.layout().keys().maxLength());
      launch("backward", op.layout(), op.in(), longest, op);
    } else {
      // The built-in backward pass needs its own statistics. The outputs land where dQ will be.
      device.run(new Forward(op.layout(), op.in(), op.gradients().q(), op.statistics()));
      device.run(op);
    }
  }

  @Override
  public void step(Step op) {
    device.run(op);
  }

  private void launch(String pass, Layout layout, Operands in, int longest, Record arguments) {
    if (CudaAttention.headSize(in, layout.heads()) != headSize) {
      throw new IllegalArgumentException("this kernel was compiled for heads of " + headSize);
    }
    int tiles = Math.max(1, Math.ceilDiv(longest, tile));
    long blocks = Math.max(1, (long) layout.queries().count() * layout.heads() * tiles);
    device
        .kernel(source, "attention_custom_" + pass)
        .launch(new Grid(Math.toIntExact(blocks), 1, threads, sharedBytes), arguments, tiles);
  }
}
