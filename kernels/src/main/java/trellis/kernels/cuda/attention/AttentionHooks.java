package trellis.kernels.cuda.attention;

import java.util.Set;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.AttentionCode.Hook;

/**
 * A definition of attention, ready to be compiled into the built-in kernels.
 *
 * @param header the hooks' code
 */
public record AttentionHooks(Set<Hook> present, String header) {
  public boolean has(Hook hook) {
    return present.contains(hook);
  }

  /** Compiles the hooks into a source that includes attention_scores.cuh. */
  public KernelSource applyTo(KernelSource source) {
    KernelSource hooked = source.header("variant.cuh", header);
    for (Hook hook : Hook.values()) {
      hooked = hooked.define("HAS_" + hook, has(hook) ? 1 : 0);
    }
    return hooked;
  }
}
