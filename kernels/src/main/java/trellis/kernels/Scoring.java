package trellis.kernels;

import org.jspecify.annotations.Nullable;

/**
 * How attention turns the dot product of a query and a key into a score: it scales it, caps it, and
 * adds a bias, in that order. A variant's hooks come after all three.
 *
 * @param scale the dot product's factor, or 0 for one over the square root of the head's size
 * @param window a query sees only the keys at a distance below this; 0 for no limit
 * @param softCap a score s becomes {@code softCap * tanh(s / softCap)}; 0 for no cap
 * @param buckets chooses the column of {@link Attention.Extras#bias} that is added
 */
public record Scoring(float scale, int window, float softCap, @Nullable Buckets buckets) {
  /** Scaled dot products, and nothing else. */
  public static final Scoring PLAIN = new Scoring(0, 0, 0, null);

  /** So that a position plus a window fits an int. */
  private static final int WIDEST_WINDOW = 1 << 30;

  public Scoring {
    if (!(scale >= 0 && softCap >= 0 && Float.isFinite(scale + softCap)) || window < 0) {
      throw new IllegalArgumentException(
          "attention's scale, window and soft cap must be finite and not negative, but are %s, %s and %s"
              .formatted(scale, window, softCap));
    }
    window = Math.min(window, WIDEST_WINDOW);
  }

  /**
   * T5's relative positions (Raffel et al., 2020). Half of the buckets hold one distance each, and
   * the others widen geometrically.
   *
   * @param maxDistance keys at this distance and beyond share the last bucket
   * @param bidirectional whether later keys have buckets of their own, the upper half. Otherwise
   *     they count as being at distance 0
   */
  public record Buckets(int count, int maxDistance, boolean bidirectional) {
    private static final int MAX_COUNT = 256, MAX_DISTANCE = 1 << 14;

    public Buckets {
      int exact = count / (bidirectional ? 4 : 2);
      if (exact < 1 || count > MAX_COUNT || maxDistance <= exact || maxDistance > MAX_DISTANCE) {
        throw new IllegalArgumentException(
            "a relative bias cannot have %d buckets up to a distance of %d"
                .formatted(count, maxDistance));
      }
    }

    /** The bucket of a key that lies so many positions after its query. */
    public int of(int ahead) {
      int side = bidirectional ? count / 2 : count;
      int exact = side / 2;
      int distance = bidirectional ? Math.abs(ahead) : Math.max(0, -ahead);
      int first = bidirectional && ahead > 0 ? side : 0;
      if (distance < exact) {
        return first + distance;
      }
      // In floats, since published models learned the edges that those give.
      float share =
          (float) StrictMath.log((float) distance / exact)
              / (float) StrictMath.log((double) maxDistance / exact);
      return first + Math.min(side - 1, exact + (int) (share * (side - exact)));
    }
  }

  public Scoring withScale(float newScale) {
    return new Scoring(newScale, window, softCap, buckets);
  }

  public Scoring withWindow(int newWindow) {
    return new Scoring(scale, newWindow, softCap, buckets);
  }

  public Scoring withSoftCap(float newCap) {
    return new Scoring(scale, window, newCap, buckets);
  }

  public Scoring withBuckets(@Nullable Buckets newBuckets) {
    return new Scoring(scale, window, softCap, newBuckets);
  }

  /** The factor of the dot products of heads of some size. */
  public float scaleFor(int headSize) {
    return scale == 0 ? (float) (1 / Math.sqrt(headSize)) : scale;
  }

  /** Whether a score is more than a scaled dot product. */
  public boolean changesScores() {
    return softCap > 0 || buckets != null;
  }

  /** Whether the distance between a query and a key matters. */
  public boolean readsPositions() {
    return window > 0 || buckets != null;
  }
}
