package trellis.bench.checks;

/** A kernel failed a check. The message says how, for its author. */
public final class Rejection extends RuntimeException {
  public Rejection(String reason) {
    super(reason);
  }
}
