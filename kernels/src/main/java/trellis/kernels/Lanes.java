package trellis.kernels;

/**
 * Queues of work that may run side by side. Work goes to the lane that its thread has selected,
 * which at first is 0. Whoever uses another lane must make lane 0 wait for it before reading back
 * or ending a capture.
 */
public interface Lanes {
  /** A point in one lane's work. */
  interface Mark {
    /** Makes the selected lane's later work wait for this point. Call it once. */
    void await();
  }

  /** For a device that does one thing at a time. */
  Lanes SINGLE =
      new Lanes() {
        @Override
        public int count() {
          return 1;
        }

        @Override
        public void select(int lane) {}

        @Override
        public int selected() {
          return 0;
        }

        @Override
        public int forExchanges() {
          return 0;
        }

        @Override
        public Mark mark() {
          return () -> {};
        }
      };

  int count();

  void select(int lane);

  int selected();

  /** The lane for an {@link AllReduce}. It is beyond the {@link #count}, unless that is 1. */
  int forExchanges();

  /** Marks the end of the selected lane's work so far. */
  Mark mark();
}
