package trellis.server;

import org.jspecify.annotations.Nullable;
import trellis.pipeline.memory.Corrections;
import trellis.pipeline.translate.LineTranslator;

/**
 * A model that translates one language into another.
 *
 * @param corrections the memory that it learns into, if it learns
 */
public record ServedModel(LineTranslator translator, @Nullable Corrections corrections) {
  String source() {
    return translator.languages().source().replace('_', '-');
  }

  String target() {
    return translator.languages().target().replace('_', '-');
  }
}
