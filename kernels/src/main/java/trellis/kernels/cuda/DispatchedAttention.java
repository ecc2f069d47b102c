package trellis.kernels.cuda;

import trellis.kernels.Attention;
import trellis.kernels.checks.Dispatcher;

/** Other kernels for attention, behind the same lock and checks as the device's own. */
record DispatchedAttention(Dispatcher dispatcher, Attention kernels) implements Attention {
  @Override
  public void run(Pass pass) {
    kernels.needs().requireIn(pass);
    dispatcher.run(pass, () -> kernels.run(pass));
  }

  @Override
  public Needs needs() {
    return kernels.needs();
  }
}
