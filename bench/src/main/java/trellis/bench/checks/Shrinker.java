package trellis.bench.checks;

import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Keeps the smallest case that fails in one way, since a small one shows the cause. */
public final class Shrinker<C> {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  private final Consumer<C> check;
  private final long deadline = System.nanoTime() + PATIENCE.toNanos();
  private C smallest;
  private Rejection reason;

  /** {@code check} throws a {@link Rejection} for a case that fails. */
  public Shrinker(C failing, Rejection reason, Consumer<C> check) {
    smallest = failing;
    this.reason = reason;
    this.check = check;
  }

  public C smallest() {
    return smallest;
  }

  /** Why the smallest case fails, and which it is. */
  public Rejection rejection(Function<C, String> describe) {
    return new Rejection(
        reason.getMessage() + ". Smallest failing case: " + describe.apply(smallest));
  }

  /** Looks for the least size from 1 that fails, below one that does. */
  public void bisect(int failing, IntFunction<C> ofSize) {
    for (int passing = 0; passing + 1 < failing; ) {
      int middle = (passing + failing) / 2;
      if (fails(ofSize.apply(middle))) {
        failing = middle;
      } else {
        passing = middle;
      }
    }
  }

  /** Tries a case, which becomes the smallest if it fails as the others did. */
  public boolean fails(C smaller) {
    if (System.nanoTime() > deadline) {
      return false;
    }
    try {
      check.accept(smaller);
      return false;
    } catch (Rejection fault) {
      if (!kindOf(fault).equals(kindOf(reason))) {
        return false;
      }
      smallest = smaller;
      reason = fault;
      return true;
    } catch (IllegalArgumentException notItsShape) {
      return false;
    }
  }

  /** Such as "out is wrong". A smaller case that fails in another way would mislead. */
  private static String kindOf(Rejection fault) {
    return String.valueOf(fault.getMessage()).split("[:\\d]", 2)[0];
  }
}
