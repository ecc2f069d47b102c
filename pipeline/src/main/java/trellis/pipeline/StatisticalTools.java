package trellis.pipeline;

import java.util.ServiceLoader;
import trellis.pipeline.memory.WordAligner;
import trellis.runs.RunException;

/** What the neural systems borrow from the statistical ones, on whose module they do not depend. */
public interface StatisticalTools extends WordAligner {
  /** Those of the module on the class path. */
  static StatisticalTools load() {
    return ServiceLoader.load(StatisticalTools.class, StatisticalTools.class.getClassLoader())
        .findFirst()
        .orElseThrow(
            () ->
                new RunException(
                    "drafts, and training with a memory, need trellis-smt on the class path"));
  }

  /** {@code tat} or {@code phrase}. */
  TranslationSystem system(String name);

  /** The same, for several runs on one corpus. It keeps each sentence's parse while it lives. */
  TranslationSystem systemThatParsesOnce(String name);
}
