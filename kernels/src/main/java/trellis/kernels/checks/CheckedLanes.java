package trellis.kernels.checks;

import java.util.concurrent.atomic.AtomicBoolean;
import trellis.kernels.Lanes;

record CheckedLanes(Checks checks, Lanes inner) implements Lanes {
  @Override
  public int count() {
    return inner.count();
  }

  @Override
  public void select(int lane) {
    if (lane < 0 || lane > forExchanges()) {
      throw new IllegalArgumentException("there is no lane " + lane + " among " + count());
    }
    inner.select(lane);
  }

  @Override
  public int selected() {
    return inner.selected();
  }

  @Override
  public int forExchanges() {
    return inner.forExchanges();
  }

  @Override
  public Mark mark() {
    Mark mark;
    synchronized (checks.device()) {
      mark = inner.mark();
    }
    var awaited = new AtomicBoolean();
    return () -> {
      if (awaited.getAndSet(true)) {
        throw new IllegalStateException("a mark can be awaited only once");
      }
      checks.run(mark::await);
    };
  }
}
