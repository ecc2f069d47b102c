package trellis.pipeline.realtext;

import java.util.Optional;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.translate.Match;

/**
 * A memory whose exact matches need no model.
 *
 * @param trusted whether the user named it, as against a run's own corpus
 */
public record StoredLines(TranslationMemory pairs, boolean trusted) {
  Optional<Match> exact(String line) {
    return pairs.exact(line);
  }
}
