package trellis.kernels.cpu.runtime;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device.Timing;
import trellis.kernels.Op;

/** Times operations. Each lasts until the next begins, so the times add up to the whole. */
public final class Profiler {
  private @Nullable List<Timing> timings;
  private String section = "";
  private @Nullable String kernel;
  private String kernelSection = "";
  private long start;
  private long bytes;
  private long flops;

  public List<Timing> profile(Runnable work) {
    List<Timing> result = new ArrayList<>();
    timings = result;
    try {
      work.run();
      finish(result);
      return result;
    } finally {
      timings = null;
      kernel = null;
    }
  }

  public void section(String name) {
    section = name;
  }

  public void begin(Op op) {
    if (timings != null) {
      finish(timings);
      kernel = op.name();
      kernelSection = section;
      flops = op.flops();
      bytes = op.bytes();
      start = System.nanoTime();
    }
  }

  private void finish(List<Timing> into) {
    if (kernel != null) {
      into.add(new Timing(kernel, kernelSection, (System.nanoTime() - start) / 1e3, bytes, flops));
    }
  }
}
