package trellis.kernels;

import org.jspecify.annotations.Nullable;

/** An I32 matrix whose values the host knows. */
@SuppressWarnings("ArrayRecordComponent") // A view: sharing the array is its purpose.
record KnownInts(int[] contents, Matrix view) {
  static @Nullable KnownInts of(IndexRule.Known known, Matrix view) {
    int[] contents = known.contents(view.buffer());
    return contents == null ? null : new KnownInts(contents, view);
  }

  int get(int row, int column) {
    return contents[(int) view.offset() + row * view.stride() + column];
  }

  /** An element of a vector. */
  int get(int index) {
    return get(0, index);
  }

  static void requireIndex(String role, int value, int row, int limit) {
    if (value < 0 || value >= limit) {
      throw new IllegalArgumentException(
          "the " + role + " of row " + row + " is " + value + ", outside [0, " + limit + ")");
    }
  }

  /** The rule that each of a vector's ids is below a limit. Negative ones mark filler. */
  record Below(String role, Matrix ids, int limit) implements IndexRule {
    @Override
    public void check(IndexRule.Known known) {
      KnownInts values = of(known, ids);
      for (int row = 0; values != null && row < ids.columns(); row++) {
        requireIndex(role, Math.max(0, values.get(row)), row, limit);
      }
    }
  }
}
