package trellis.nmt.data;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A sentence pair and its template, as ids with no end token. The template may be empty.
 *
 * @param frame null if the target stands between the model's start and end, and is scored whole
 */
@SuppressWarnings("ArrayRecordComponent")
public record Example(int[] source, int[] template, int[] target, @Nullable Frame frame) {
  private static final int[] NO_TEMPLATE = {};

  /**
   * What a language model has around a target.
   *
   * @param given how many of the target's first ids are a prompt, which is read and not scored
   */
  public record Frame(int before, int after, int given) {}

  public Example(int[] source, int[] template, int[] target) {
    this(source, template, target, null);
  }

  /** A stretch of text, of which all ids but the first {@code given} are to be predicted. */
  public static Example ofText(int[] ids, int given) {
    return new Example(
        NO_TEMPLATE,
        NO_TEMPLATE,
        Arrays.copyOfRange(ids, 1, ids.length - 1),
        new Frame(ids[0], ids[ids.length - 1], given - 1));
  }

  /** This pair for a language model, whose prompt is the source. */
  public Example continued(int end) {
    return ofText(
        Stream.of(source, target, new int[] {end}).flatMapToInt(IntStream::of).toArray(),
        source.length);
  }

  public Example(int[] source, int[] target) {
    this(source, NO_TEMPLATE, target);
  }
}
