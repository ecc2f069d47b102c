package trellis.text.settings;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;

/** Holds settings to the ranges of their {@link Flag}s, whether typed, stored or set from Java. */
public final class Ranges {
  private static final ClassValue<List<Optional<Flag>>> FLAGS =
      new ClassValue<>() {
        @Override
        protected List<Optional<Flag>> computeValue(Class<?> type) {
          return Stream.of(type.getRecordComponents())
              .map(component -> Optional.ofNullable(component.getAnnotation(Flag.class)))
              .toList();
        }
      };

  private Ranges() {}

  /**
   * Refuses a number outside its range. {@code values} are all the record's components, in order.
   */
  public static void check(Class<? extends Record> type, @Nullable Object... values) {
    List<Optional<Flag>> flags = FLAGS.get(type);
    if (flags.size() != values.length) {
      throw new IllegalArgumentException(type + " has " + flags.size() + " components to check");
    }
    for (int i = 0; i < values.length; i++) {
      if (values[i] instanceof Number number) {
        flags.get(i).ifPresent(flag -> check(flag, number.doubleValue()));
      }
    }
  }

  private static void check(Flag flag, double value) {
    // A bound that is not set is NaN, and compares false.
    if (!(value >= flag.min() && value <= flag.max())
        || value <= flag.above()
        || value >= flag.below()) {
      throw new InputException(flag.name() + " must be " + describe(flag));
    }
  }

  private static String describe(Flag flag) {
    if (Double.isFinite(flag.min()) && Double.isFinite(flag.max())) {
      return "from " + plain(flag.min()) + " to " + plain(flag.max());
    }
    List<String> bounds = new ArrayList<>();
    List<String> words = List.of("at least ", "above ", "at most ", "below ");
    double[] limits = {flag.min(), flag.above(), flag.max(), flag.below()};
    for (int i = 0; i < limits.length; i++) {
      if (Double.isFinite(limits[i])) {
        bounds.add(words.get(i) + plain(limits[i]));
      }
    }
    return bounds.isEmpty() ? "a number" : String.join(", and ", bounds);
  }

  /** A number as it is typed, with no exponent and no zeros after its last decimal. */
  public static String plain(Number number) {
    return new BigDecimal(number.toString()).stripTrailingZeros().toPlainString();
  }
}
