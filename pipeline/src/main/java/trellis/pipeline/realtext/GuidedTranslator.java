package trellis.pipeline.realtext;

import java.util.Optional;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.Sentence;

/** A system's own translator, which heeds each request's guidance. {@link RealText} wraps one. */
public interface GuidedTranslator extends LineTranslator {
  ModelText modelText();

  /** The most results that a user is to get for a line that asks for no number. */
  int nbest();

  /** The most results that a user is to get for a request. */
  default int nbest(Sentence request) {
    return request.nbest() > 0 ? request.nbest() : nbest();
  }

  /** How long a device has searched for it so far; 0 if it uses none. */
  default double searchSeconds() {
    return 0;
  }

  /** Its training corpus, if that is its memory unless the user gives one. */
  default Optional<TranslationMemory> corpus() {
    return Optional.empty();
  }

  /** Whether results are random samples, which have no order and may repeat. */
  default boolean samples() {
    return false;
  }
}
