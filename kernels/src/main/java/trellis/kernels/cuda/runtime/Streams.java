package trellis.kernels.cuda.runtime;

import static jcuda.driver.CUevent_flags.CU_EVENT_DISABLE_TIMING;
import static jcuda.driver.CUstream_flags.CU_STREAM_NON_BLOCKING;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import jcuda.driver.CUevent;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;
import trellis.kernels.Lanes;

/** Lanes as CUDA streams. */
public final class Streams implements Lanes, AutoCloseable {
  /** Each stream takes a workspace of its own. */
  public static final int MOST = 16;

  private final Object lock;
  private final Gpu gpu;
  private final List<CUstream> streams = new ArrayList<>();
  private final List<CUevent> events = new ArrayList<>();
  private final Deque<CUevent> spareEvents = new ArrayDeque<>();
  private final int count;
  private final ThreadLocal<Integer> selected = ThreadLocal.withInitial(() -> 0);
  private boolean merged;

  /** Marks take turns with operations, by the monitor of {@code lock}. */
  public Streams(Object lock, Gpu gpu, int count) {
    this.lock = lock;
    this.gpu = gpu;
    this.count = count;
    int[] least = {0};
    int[] greatest = {0};
    JCudaDriver.cuCtxGetStreamPriorityRange(least, greatest);
    for (int lane = 0; lane <= forExchanges(); lane++) {
      CUstream stream = new CUstream();
      // Lane 0 carries the critical path, and other GPUs wait for exchanges; the rest fill gaps.
      JCudaDriver.cuStreamCreateWithPriority(
          stream, CU_STREAM_NON_BLOCKING, lane == 0 || lane == count ? greatest[0] : least[0]);
      streams.add(stream);
    }
  }

  /** While merged, all lanes' work goes to lane 0, in the order of the calls. */
  void merge(boolean merged) {
    this.merged = merged;
  }

  @Override
  public int selected() {
    return merged ? 0 : selected.get();
  }

  public CUstream current() {
    return streams.get(selected());
  }

  CUstream main() {
    return streams.getFirst();
  }

  @Override
  public int count() {
    return count;
  }

  @Override
  public int forExchanges() {
    return count == 1 ? 0 : count;
  }

  @Override
  public void select(int lane) {
    if (lane < 0 || lane > forExchanges()) {
      throw new IllegalArgumentException("there is no lane " + lane + " among " + count);
    }
    selected.set(lane);
  }

  @Override
  public Mark mark() {
    Mark mark;
    synchronized (lock) {
      mark = recordEvent();
    }
    var awaited = new AtomicBoolean();
    return () -> {
      if (awaited.getAndSet(true)) {
        throw new IllegalStateException("a mark can be awaited only once");
      }
      synchronized (lock) {
        mark.await();
      }
    };
  }

  private Mark recordEvent() {
    if (merged || streams.size() == 1) {
      return () -> {};
    }
    gpu.bind();
    CUevent event = spareEvents.isEmpty() ? newEvent() : spareEvents.pop();
    JCudaDriver.cuEventRecord(event, current());
    return () -> {
      gpu.bind();
      JCudaDriver.cuStreamWaitEvent(current(), event, 0);
      spareEvents.push(event);
    };
  }

  private CUevent newEvent() {
    CUevent event = new CUevent();
    JCudaDriver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
    events.add(event);
    return event;
  }

  @Override
  public void close() {
    events.forEach(JCudaDriver::cuEventDestroy);
    streams.forEach(JCudaDriver::cuStreamDestroy);
  }
}
