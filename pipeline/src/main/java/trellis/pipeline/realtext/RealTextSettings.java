package trellis.pipeline.realtext;

import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.memory.Memories;

/**
 * What to do around a model.
 *
 * @param plain whether to give the model each line as it is, and take its output as it comes. If
 *     null, that is done for a model of tokenised text alone. The glossary and the memories hold
 *     either way
 * @param memories their files take the place of a run's own corpus
 * @param protectedPatterns what they match comes through unchanged, in plain text too
 */
public record RealTextSettings(
    @Nullable Boolean plain,
    Glossary glossary,
    Memories memories,
    List<Pattern> protectedPatterns) {
  public static final RealTextSettings DEFAULT = new RealTextSettings(null, Glossary.NONE);
  public static final RealTextSettings PLAIN = new RealTextSettings(true, Glossary.NONE);

  public RealTextSettings(@Nullable Boolean plain, Glossary glossary) {
    this(plain, glossary, Memories.NONE, List.of());
  }

  public RealTextSettings withMemories(Memories others) {
    return new RealTextSettings(plain, glossary, others, protectedPatterns);
  }

  public RealTextSettings protecting(List<Pattern> patterns) {
    return new RealTextSettings(plain, glossary, memories, List.copyOf(patterns));
  }

  /** The default treatment, with a glossary. */
  public static RealTextSettings of(Glossary glossary) {
    return new RealTextSettings(null, glossary);
  }
}
