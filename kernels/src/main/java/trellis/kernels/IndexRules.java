package trellis.kernels;

/** What the built-in operations require of their indices. */
final class IndexRules {
  private IndexRules() {}

  /** {@code packed} sequences follow each other from row 0. */
  record Bounds(String side, Sequences sequences, int rows, boolean packed) implements IndexRule {
    @Override
    public void check(Known known) {
      KnownInts starts = KnownInts.of(known, sequences.starts());
      KnownInts ends = KnownInts.of(known, sequences.ends());
      for (int i = 0; starts != null && ends != null && i < sequences.count(); i++) {
        int start = starts.get(i);
        int end = ends.get(i);
        if (start < 0 || end < start || end > rows) {
          throw refusal(i, start, end, "lies outside the " + rows + " rows");
        }
        if (end - start > sequences.maxLength()) {
          throw refusal(i, start, end, "is longer than maxLength, " + sequences.maxLength());
        }
        if (packed && start != (i == 0 ? 0 : ends.get(i - 1))) {
          throw refusal(i, start, end, "does not start where the one before it ends");
        }
      }
    }

    private IllegalArgumentException refusal(int sequence, int start, int end, String fault) {
      return new IllegalArgumentException(
          side + " sequence " + sequence + ", from row " + start + " to " + end + ", " + fault);
    }
  }

  /** Each row of a search step finds its past inside the cache. */
  record Past(Matrix positions, Matrix ancestors, int length) implements IndexRule {
    @Override
    public void check(Known known) {
      new KnownInts.Below("position", positions, length).check(known);
      KnownInts places = KnownInts.of(known, positions);
      KnownInts earlier = KnownInts.of(known, ancestors);
      for (int row = 0; places != null && earlier != null && row < ancestors.rows(); row++) {
        for (int t = 0, end = places.get(row); t < end; t++) {
          KnownInts.requireIndex("ancestor", earlier.get(row, t), row, ancestors.rows());
        }
      }
    }
  }

  /** Ids name rows of a table, and but for filler so do positions. */
  record Lookups(Matrix ids, int symbols, Matrix positions, int length) implements IndexRule {
    @Override
    public void check(Known known) {
      new KnownInts.Below("id", ids, symbols).check(known);
      KnownInts words = KnownInts.of(known, ids);
      KnownInts places = KnownInts.of(known, positions);
      for (int row = 0; words != null && places != null && row < ids.columns(); row++) {
        if (words.get(row) >= 0) {
          KnownInts.requireIndex("position", places.get(row), row, length);
        }
      }
    }
  }

  /** Each row's twin has that row as its twin. */
  record Pairs(Matrix targets, int classes, Matrix twins) implements IndexRule {
    @Override
    public void check(Known known) {
      new KnownInts.Below("target", targets, classes).check(known);
      KnownInts wanted = KnownInts.of(known, targets);
      KnownInts others = KnownInts.of(known, twins);
      for (int row = 0; wanted != null && others != null && row < twins.columns(); row++) {
        if (wanted.get(row) >= 0) {
          int twin = others.get(row);
          KnownInts.requireIndex("twin", twin, row, twins.columns());
          if (others.get(twin) != row || wanted.get(twin) < 0) {
            throw new IllegalArgumentException(
                "row " + row + "'s twin, row " + twin + ", is filler or has another twin");
          }
        }
      }
    }
  }
}
