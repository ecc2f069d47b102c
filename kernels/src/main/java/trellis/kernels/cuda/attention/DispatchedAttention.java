package trellis.kernels.cuda.attention;

import trellis.kernels.Attention;
import trellis.kernels.checks.Dispatcher;
import trellis.kernels.cuda.runtime.CudaContext;

/** Other kernels for attention, behind the same lock and checks as the device's own. */
record DispatchedAttention(Dispatcher dispatcher, Attention kernels) implements Attention {
  static Attention on(CudaContext device, Attention kernels) {
    return new DispatchedAttention(device.internals().dispatcher(), kernels);
  }

  @Override
  public void run(Pass pass) {
    kernels.needs().requireIn(pass);
    dispatcher.run(pass, () -> kernels.run(pass));
  }

  @Override
  public int tile() {
    return kernels.tile();
  }

  @Override
  public Needs needs() {
    return kernels.needs();
  }
}
