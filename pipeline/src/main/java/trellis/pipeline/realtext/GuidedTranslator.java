package trellis.pipeline.realtext;

import java.util.Optional;
import trellis.pipeline.translate.BatchTranslator;

/** A system's own translator, which heeds each request's guidance. {@link RealText} wraps one. */
public interface GuidedTranslator extends BatchTranslator {
  ModelText modelText();

  /** The most results that a user is to get for a line. */
  int nbest();

  /** Its translation memory, if it has one. */
  default Optional<StoredLines> storedLines() {
    return Optional.empty();
  }

  /** Whether results are random samples, which have no order and may repeat. */
  default boolean samples() {
    return false;
  }
}
