package trellis.pipeline.translate;

import static java.util.stream.Collectors.joining;

import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Counts the outputs that have reasons for review, to tell the user at the end. */
public final class ReviewCounts {
  private final Map<Review.Kind, Long> byKind = new EnumMap<>(Review.Kind.class);
  private long all;
  private long flagged;

  public void add(Review review) {
    all++;
    flagged += review.reasons().isEmpty() ? 0 : 1;
    for (Review.Kind kind : Review.Kind.values()) {
      if (review.has(kind)) {
        byKind.merge(kind, 1L, Long::sum);
      }
    }
  }

  /**
   * One line, or none if nothing needs review.
   *
   * @param units what was counted, such as "lines"
   */
  public Optional<String> summary(String units) {
    String kinds =
        byKind.entrySet().stream()
            .map(
                kind ->
                    String.format(
                        Locale.ROOT, "%s (%,d)", kind.getKey().description(), kind.getValue()))
            .collect(joining(", "));
    return flagged == 0
        ? Optional.empty()
        : Optional.of(
            String.format(Locale.ROOT, "Review %,d of %,d %s: %s", flagged, all, units, kinds));
  }
}
