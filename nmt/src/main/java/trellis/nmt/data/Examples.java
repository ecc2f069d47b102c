package trellis.nmt.data;

import java.util.function.IntUnaryOperator;

/**
 * A training or validation set. An example may differ between epochs, but always in the same way.
 */
public interface Examples {
  int size();

  Example get(int index, int epoch);

  /** No epoch has a template of more ids. */
  default int longestTemplate() {
    return 0;
  }

  /** The ids that drafts and matches add to an epoch's templates, at most. */
  default long retrievedTokens() {
    return 0;
  }

  /** Pairs with no templates. */
  static Examples of(Sentences sources, Sentences targets) {
    return of(sources.size(), (i, _) -> new Example(sources.get(i), targets.get(i)), 0);
  }

  /** Gives the example at an index in an epoch. */
  interface Source {
    Example get(int index, int epoch);
  }

  static Examples of(int size, Source source, int longestTemplate) {
    return of(size, source, longestTemplate, 0);
  }

  static Examples of(int size, Source source, int longestTemplate, long retrievedTokens) {
    return new Examples() {
      @Override
      public int size() {
        return size;
      }

      @Override
      public Example get(int index, int epoch) {
        return source.get(index, epoch);
      }

      @Override
      public int longestTemplate() {
        return longestTemplate;
      }

      @Override
      public long retrievedTokens() {
        return retrievedTokens;
      }
    };
  }

  /** Some of the examples: {@code indexOf} finds each one in this set. */
  default Examples subset(int count, IntUnaryOperator indexOf) {
    return of(count, (i, epoch) -> get(indexOf.applyAsInt(i), epoch), longestTemplate());
  }

  /** Every pair in both directions, with no templates. */
  default Examples bothDirections() {
    return of(
        2 * size(),
        (i, epoch) -> {
          Example pair = get(i / 2, epoch);
          return i % 2 == 0
              ? new Example(pair.source(), pair.target())
              : new Example(pair.target(), pair.source());
        },
        0);
  }
}
