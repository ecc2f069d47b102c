package trellis.kernels.cuda.runtime;

import static jcuda.driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import jcuda.CudaException;
import jcuda.driver.CUevent;
import jcuda.driver.CUgraph;
import jcuda.driver.CUgraphExec;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;

/** The one door through which operations reach the GPU: now, into a graph, timed, or not at all. */
public final class Launcher implements AutoCloseable {
  private static final int USE_NODE_PRIORITY = 8;
  private static final int RECORD_EXTERNAL = 1;
  private static final int EMPTY_INTERVALS = 9;

  private enum Mode {
    RUN,
    REHEARSE,
    PROFILE
  }

  private final Gpu gpu;
  private final Streams streams;
  private final List<Graph> graphs = new ArrayList<>();
  private final List<Device.Timing> profiled = new ArrayList<>();
  private final List<CUevent> stamps = new ArrayList<>();
  private Mode mode = Mode.RUN;
  private Runnable beforeEach = () -> {};
  private boolean capturing;
  private boolean ordered;
  private String section = "";
  private @Nullable Runnable beforeClock;
  private long launches;
  private long capturedLaunches;
  private long replays;

  public Launcher(Gpu gpu, Streams streams) {
    this.gpu = gpu;
    this.streams = streams;
  }

  /** Issues one operation on the selected lane. */
  public void submit(String name, long bytes, long flops, Runnable operation) {
    beforeEach.run();
    if (mode == Mode.REHEARSE) {
      return;
    }
    gpu.bind();
    startClock();
    operation.run();
    launches += capturing ? 0 : 1;
    capturedLaunches += capturing ? 1 : 0;
    if (mode == Mode.PROFILE) {
      profiled.add(new Device.Timing(name, section, 0, bytes, flops));
      stamp();
    }
  }

  /** Runs work that submits one operation, and gives that another name and size in a profile. */
  public void labelled(String name, long bytes, long flops, Runnable work) {
    work.run();
    if (mode == Mode.PROFILE) {
      profiled.set(profiled.size() - 1, new Device.Timing(name, section, 0, bytes, flops));
    }
  }

  /**
   * Runs work on one lane. {@code release} issues what is held back: before each launch, and last.
   */
  public void onOneLane(Runnable work, Runnable release) {
    beforeEach = release;
    streams.merge(true);
    try {
      work.run();
      release.run();
    } finally {
      beforeEach = () -> {};
      streams.merge(mode != Mode.RUN);
    }
  }

  /** Runs work on one lane, and launches no kernel early. */
  public void inOrder(Runnable work) {
    ordered = true;
    try {
      onOneLane(work, () -> {});
    } finally {
      ordered = false;
    }
  }

  /** Whether a kernel that awaits its inputs is now launched while the one before it ends. */
  public boolean launchesEarly() {
    return !ordered && streams.count() > 1 && gpu.launchesEarly();
  }

  public void section(String name) {
    section = name;
  }

  /** Calls the work but issues nothing, so that it allocates, compiles and plans. */
  public void rehearse(Runnable work) {
    within(Mode.REHEARSE, work);
  }

  /** Runs work to its end, even in a rehearsal: for tables that are made once and then captured. */
  public void runAtOnce(Runnable work) {
    if (capturing) {
      throw new IllegalStateException("captured work must ask for what its rehearsal asked for");
    }
    Mode before = mode;
    mode = Mode.RUN;
    try {
      work.run();
      JCudaDriver.cuStreamSynchronize(streams.current());
    } finally {
      mode = before;
    }
  }

  public boolean isRehearsing() {
    return mode == Mode.REHEARSE;
  }

  private void within(Mode temporary, Runnable work) {
    requireNoCapture("another capture");
    mode = temporary;
    streams.merge(true);
    try {
      work.run();
    } finally {
      mode = Mode.RUN;
      streams.merge(false);
      streams.select(0);
    }
  }

  public void requireNoCapture(String what) {
    if (capturing || mode != Mode.RUN) {
      throw new IllegalStateException("captured work cannot hold " + what);
    }
  }

  public Device.Replay capture(Runnable work) {
    gpu.bind();
    CUgraph graph = new CUgraph();
    // Relaxed, so that unpooled memory may be allocated meanwhile.
    JCudaDriver.cuStreamBeginCapture(streams.main(), CU_STREAM_CAPTURE_MODE_RELAXED);
    capturing = true;
    try {
      work.run();
    } catch (RuntimeException failure) {
      try {
        JCudaDriver.cuStreamEndCapture(streams.main(), graph);
        JCudaDriver.cuGraphDestroy(graph);
      } catch (CudaException broken) {
        failure.addSuppressed(broken);
      }
      throw failure;
    } finally {
      capturing = false;
      streams.select(0);
    }
    JCudaDriver.cuStreamEndCapture(streams.main(), graph);
    Graph executable = new Graph();
    JCudaDriver.cuGraphInstantiate(executable.handle, graph, USE_NODE_PRIORITY);
    JCudaDriver.cuGraphDestroy(graph);
    graphs.add(executable);
    return executable;
  }

  /** Times each operation between two events of a graph, less what an empty interval takes. */
  public List<Device.Timing> profile(Runnable work) {
    profiled.clear();
    Runnable stamped =
        () -> {
          for (int i = 0; i <= EMPTY_INTERVALS; i++) {
            stamp();
          }
          work.run();
        };
    try {
      within(Mode.PROFILE, () -> runOnce(stamped));
      double[] empty = new double[EMPTY_INTERVALS];
      Arrays.setAll(empty, this::interval);
      Arrays.sort(empty);
      List<Device.Timing> timings = new ArrayList<>();
      for (Device.Timing t : profiled) {
        double net = interval(EMPTY_INTERVALS + timings.size()) - empty[EMPTY_INTERVALS / 2];
        timings.add(
            new Device.Timing(t.kernel(), t.section(), Math.max(0, net), t.bytes(), t.flops()));
      }
      return timings;
    } finally {
      clearStamps();
    }
  }

  private void runOnce(Runnable work) {
    try (Device.Replay graph = capture(work)) {
      graph.run();
      JCudaDriver.cuStreamSynchronize(streams.main());
    }
  }

  public double time(Runnable work) {
    return time(() -> {}, work);
  }

  /**
   * The microseconds that the device spends on some work. The clock starts at its first launch,
   * after whatever the host checks beforehand.
   *
   * @param pause keeps the device busy before the clock starts, while the host makes that launch
   */
  public double time(Runnable pause, Runnable work) {
    gpu.bind();
    beforeClock = pause;
    try {
      work.run();
      startClock();
      stamp();
      JCudaDriver.cuEventSynchronize(stamps.getLast());
      return interval(0);
    } finally {
      beforeClock = null;
      clearStamps();
    }
  }

  private void startClock() {
    Runnable pause = beforeClock;
    if (pause != null) {
      beforeClock = null;
      pause.run();
      stamp();
    }
  }

  private void stamp() {
    CUevent event = new CUevent();
    JCudaDriver.cuEventCreate(event, 0);
    stamps.add(event);
    JCudaDriver.cuEventRecordWithFlags(event, streams.main(), capturing ? RECORD_EXTERNAL : 0);
  }

  private double interval(int first) {
    float[] milliseconds = {0};
    JCudaDriver.cuEventElapsedTime(milliseconds, stamps.get(first), stamps.get(first + 1));
    return 1000.0 * milliseconds[0];
  }

  private void clearStamps() {
    stamps.forEach(JCudaDriver::cuEventDestroy);
    stamps.clear();
  }

  public long launches() {
    return launches;
  }

  public long capturedLaunches() {
    return capturedLaunches;
  }

  public long replays() {
    return replays;
  }

  @Override
  public void close() {
    List.copyOf(graphs).forEach(Graph::close);
  }

  private final class Graph implements Device.Replay {
    private final CUgraphExec handle = new CUgraphExec();
    private boolean closed;

    @Override
    public void run() {
      if (closed) {
        throw new IllegalStateException("this captured work is closed");
      }
      gpu.bind();
      replays++;
      startClock();
      JCudaDriver.cuGraphLaunch(handle, streams.main());
    }

    @Override
    public void close() {
      if (!closed && !gpu.isClosed()) {
        closed = true;
        graphs.remove(this);
        gpu.bind();
        JCudaDriver.cuGraphExecDestroy(handle);
      }
    }
  }
}
