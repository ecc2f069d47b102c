package trellis.pipeline.translate;

import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Threads for work on the host. Urgent tasks have threads of their own, so they never queue behind
 * bulk work. Idle threads end, and so nothing needs closing.
 */
public final class HostThreads {
  /** For preparing and checking text. */
  static final HostThreads TEXT =
      new HostThreads(
          Runtime.getRuntime().availableProcessors(), Thread.ofPlatform().name("trellis-text"));

  private static final int IDLE_SECONDS = 30;

  private final ThreadPoolExecutor forUrgent;
  private final ThreadPoolExecutor forBulk;

  public HostThreads(int threads, Thread.Builder.OfPlatform builder) {
    forUrgent = pool(threads, builder);
    forBulk = pool(threads, builder);
  }

  /** An executor that takes tasks in order, on up to so many threads, which end when idle. */
  public static ThreadPoolExecutor pool(int threads, Thread.Builder.OfPlatform builder) {
    ThreadFactory daemons = builder.daemon().factory();
    var pool =
        new ThreadPoolExecutor(
            threads, threads, IDLE_SECONDS, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), daemons);
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  void execute(boolean urgent, Runnable task) {
    (urgent ? forUrgent : forBulk).execute(task);
  }
}
