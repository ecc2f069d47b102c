package trellis.pipeline.memory;

import java.util.List;
import java.util.function.BiConsumer;

/** Links the words of sentences to those of their translations. */
public interface WordAligner {
  /** Aligns lines of words between spaces, and gives the two words of each link. */
  void align(
      List<String> sources, List<String> targets, int threads, BiConsumer<String, String> link);
}
