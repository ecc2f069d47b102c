package trellis.kernels.cpu.runtime;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.vector.Scratch;

/**
 * Threads that share loops with the caller.
 *
 * <p>Pieces are claimed, not dealt, so a helper that the system has not scheduled delays nobody.
 * Waiting threads spin for about as long as waking them would take, and then park.
 */
public final class Workers implements AutoCloseable {
  /** The work for the items from {@code first}, up to but without {@code end}. */
  public interface Range {
    void run(int first, int end, Scratch scratch);
  }

  private static final long SPIN_NANOS = 50_000;

  /** The cost, in elements of a simple pass, below which a piece is not worth handing over. */
  private static final long SMALLEST_PIECE = 16_384;

  private static final int PIECES_PER_THREAD = 8;

  private final Thread[] helpers;
  private final Scratch callerScratch = new Scratch();
  private volatile @Nullable Loop current;
  private volatile boolean closed;

  public Workers(int threads) {
    helpers = new Thread[threads - 1];
    for (int i = 0; i < helpers.length; i++) {
      helpers[i] = Thread.ofPlatform().daemon().name("trellis-cpu").unstarted(this::help);
      helpers[i].start();
    }
  }

  public int threads() {
    return helpers.length + 1;
  }

  /** Into how many pieces work of this cost is best cut. */
  public int pieces(long cost) {
    return helpers.length == 0
        ? 1
        : Math.clamp(cost / SMALLEST_PIECE, 1, threads() * PIECES_PER_THREAD);
  }

  /** Runs items that are independent of each other, and returns when all are done. */
  public void split(int items, long costPerItem, Range range) {
    int pieces = Math.min(items, pieces(items * costPerItem));
    if (pieces == 1) {
      range.run(0, items, callerScratch);
    } else if (pieces > 1) {
      share(new Loop(items, pieces, range));
    }
  }

  private void share(Loop loop) {
    current = loop;
    for (int i = 0; i < Math.min(helpers.length, loop.pieces - 1); i++) {
      LockSupport.unpark(helpers[i]);
    }
    loop.work(callerScratch);
    long start = System.nanoTime();
    while (loop.unfinished.get() > 0) {
      pause(start);
    }
    current = null;
    switch (loop.failure) {
      case RuntimeException e -> throw e;
      case Error e -> throw e;
      case null, default -> {}
    }
  }

  private void help() {
    try (Scratch scratch = new Scratch()) {
      serve(scratch);
    }
  }

  private void serve(Scratch scratch) {
    long idleSince = System.nanoTime();
    while (!closed) {
      Loop loop = current;
      if (loop != null && loop.next.get() < loop.pieces) {
        if (loop.work(scratch)) {
          LockSupport.unpark(loop.caller);
        }
        idleSince = System.nanoTime();
      } else if (pause(idleSince)) {
        idleSince = System.nanoTime();
      }
    }
  }

  /** Waits a moment or, if the wait has been long, until woken. Returns whether it parked. */
  private static boolean pause(long since) {
    if (System.nanoTime() - since < SPIN_NANOS) {
      Thread.onSpinWait();
      return false;
    }
    LockSupport.park();
    return true;
  }

  @Override
  public void close() {
    closed = true;
    callerScratch.close();
    for (Thread helper : helpers) {
      LockSupport.unpark(helper);
    }
  }

  private static final class Loop {
    final Thread caller = Thread.currentThread();
    final AtomicInteger next = new AtomicInteger();
    final AtomicInteger unfinished;
    final int items;
    final int pieces;
    final Range range;
    volatile @Nullable Throwable failure;

    Loop(int items, int pieces, Range range) {
      this.items = items;
      this.pieces = pieces;
      this.range = range;
      unfinished = new AtomicInteger(pieces);
    }

    /** Runs pieces until none is left to claim. Returns whether it finished the last one. */
    boolean work(Scratch scratch) {
      boolean last = false;
      for (int piece = next.getAndIncrement(); piece < pieces; piece = next.getAndIncrement()) {
        try {
          range.run(bound(piece), bound(piece + 1), scratch);
        } catch (RuntimeException | Error e) {
          failure = e;
        }
        last = unfinished.decrementAndGet() == 0;
      }
      return last;
    }

    private int bound(int piece) {
      return (int) ((long) items * piece / pieces);
    }
  }
}
