package trellis.kernels.cpu.runtime;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Notes what some work asks of a device, so that it can be done again without the work's own
 * bookkeeping. In a small model's search, that takes a fifth of a step.
 */
public final class Recorder {
  private @Nullable List<Runnable> steps;

  /** Runs a step, and notes it if work is being recorded. */
  public void perform(Runnable step) {
    if (steps != null) {
      steps.add(step);
    }
    step.run();
  }

  /** The work depends on the host, so only the work itself can repeat it. */
  public void abandon() {
    steps = null;
  }

  /** Runs work, and returns what repeats it. */
  public Runnable record(Runnable work) {
    steps = new ArrayList<>();
    try {
      work.run();
      List<Runnable> noted = steps;
      return noted == null ? work : () -> noted.forEach(this::perform);
    } finally {
      steps = null;
    }
  }
}
