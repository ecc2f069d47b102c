package trellis.kernels.cuda.runtime;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.IndexRule;
import trellis.kernels.Matrix;
import trellis.kernels.checks.Indices;

/**
 * What must hold before work reaches the GPU, but can change after it was captured: its indices are
 * in range, and its memory is open. Indices are checked in the host's copy of what it wrote, so
 * nothing waits for the device.
 */
public final class Preconditions implements Indices {
  private static final int LONGEST_COPY = 1 << 26;

  /** A rule that reads no indices. It is a record so that a check that recurs is made once. */
  public record OfHost(Runnable requirement) implements IndexRule {
    @Override
    public void check(Known known) {
      requirement.run();
    }
  }

  private final CudaContext device;
  private final CudaMemory memory;
  private final Launcher launcher;
  private final Map<Buffer, int[]> copies = new WeakHashMap<>();
  private @Nullable Set<IndexRule> deferred;

  public Preconditions(CudaContext device, CudaMemory memory, Launcher launcher) {
    this.device = device;
    this.memory = memory;
    this.launcher = launcher;
  }

  public void writtenByHost(Matrix to, int[] values) {
    if (to.buffer().length() <= LONGEST_COPY) {
      int[] copy = copies.computeIfAbsent(to.buffer(), buffer -> new int[(int) buffer.length()]);
      System.arraycopy(values, 0, copy, (int) to.offset(), (int) to.size());
    }
  }

  @Override
  public void changedByKernel(Matrix matrix) {
    if (matrix.type() == DataType.I32) {
      require(_ -> copies.remove(matrix.buffer()));
    }
  }

  @Override
  public void require(IndexRule rule) {
    if (deferred != null) {
      deferred.add(rule);
    } else if (!launcher.isRehearsing()) {
      rule.check(copies::get);
    }
  }

  public Device.Replay capture(Runnable work) {
    Set<IndexRule> rules = new LinkedHashSet<>();
    Set<Buffer> operands = new HashSet<>();
    deferred = rules;
    memory.reportUsesTo(operands);
    try {
      return new Guarded(launcher.capture(work), rules, operands);
    } finally {
      deferred = null;
      memory.reportUsesTo(null);
    }
  }

  private final class Guarded implements Device.Replay {
    private final Device.Replay graph;
    private final Set<IndexRule> rules;
    private final Set<Buffer> operands;
    private long freesSeen = -1;

    Guarded(Device.Replay graph, Set<IndexRule> rules, Set<Buffer> operands) {
      this.graph = graph;
      this.rules = rules;
      this.operands = operands;
    }

    @Override
    public void run() {
      synchronized (device) {
        launcher.requireNoCapture("a replay");
        long frees = memory.frees();
        if (frees != freesSeen && !memory.areOpen(operands)) {
          throw new IllegalStateException("this captured work uses memory that has been closed");
        }
        freesSeen = frees;
        rules.forEach(Preconditions.this::require);
        graph.run();
      }
    }

    @Override
    public void close() {
      synchronized (device) {
        graph.close();
      }
    }
  }
}
