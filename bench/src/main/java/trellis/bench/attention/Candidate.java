package trellis.bench.attention;

import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Rejection;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionHooks;
import trellis.kernels.cuda.attention.AttentionVariant;

/** An entry that is ready for heads of one size, with what it must agree with. */
final class Candidate {
  final Entry entry;
  final int headSize;
  final Attention attention;

  /** The built-in kernels with the entry's hooks: the yardstick for error, and the fast ones. */
  final Attention unfused, fused;

  final @Nullable AttentionHooks hooks;
  final Judge judge;
  private final CudaDevice device;

  Candidate(CudaDevice device, Entry entry, int headSize) {
    this.device = device;
    this.entry = entry;
    this.headSize = headSize;
    AttentionVariant variant = entry.variant().with(entry.settings());
    variant
        .contents()
        .ignoredHook()
        .ifPresent(
            why -> {
              throw new Rejection(why);
            });
    attention = entry.variant().on(device, headSize, entry.settings());
    unfused = variant.unfused(device);
    fused = variant.fused(device);
    hooks = variant.hooks();
    judge = new Judge(device.precision(), variant.contents().tolerance());
  }

  Oracle oracle(boolean causal, @Nullable Extras extras) {
    return new Oracle(
        hooks == null ? Definition.STANDARD : new HookProbe(device, hooks, headSize, extras),
        causal);
  }

  double visibleShare(Shape shape, boolean causal, @Nullable Extras extras) {
    return hooks == null
        ? 1
        : new HookProbe(device, hooks, headSize, extras)
            .visibleShare(shape.length(), shape.heads(), causal);
  }
}
