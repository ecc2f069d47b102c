package trellis.pipeline;

import java.util.List;
import java.util.ServiceLoader;
import java.util.function.BiConsumer;
import trellis.runs.RunException;

/** What the neural systems borrow from the statistical ones, on whose module they do not depend. */
public interface StatisticalTools {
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

  /** Aligns lines of words between spaces, and gives the two words of each link. */
  void align(
      List<String> sources, List<String> targets, int threads, BiConsumer<String, String> link);
}
