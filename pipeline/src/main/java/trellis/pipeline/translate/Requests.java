package trellis.pipeline.translate;

import com.fasterxml.jackson.databind.JsonNode;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.LineReader;

/** Requests that arrive a line at a time. */
public interface Requests {
  /**
   * One line of the input.
   *
   * @param id what the user calls it, to be given back with its results
   * @param error why it gets no translation, if it gets none; its request is then a blank
   */
  record Entry(long line, Sentence request, @Nullable JsonNode id, @Nullable String error) {
    Entry failed(String why) {
      return new Entry(line, Sentence.of(""), id, why);
    }
  }

  LineReader source();

  /** Null after the last. */
  @Nullable Entry next();

  /**
   * What becomes of an entry that the model refused.
   *
   * @throws InputException if that ends the input
   */
  Entry refuse(Entry entry, InputException refusal);
}
