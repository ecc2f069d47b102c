package trellis.pipeline.realtext;

import org.jspecify.annotations.Nullable;

/**
 * What to do around a model.
 *
 * @param plain whether to give the model each line as it is, and take its output as it comes. If
 *     null, that is done for a model of tokenised text alone. The glossary holds either way
 */
public record RealTextSettings(@Nullable Boolean plain, Glossary glossary) {
  public static final RealTextSettings DEFAULT = new RealTextSettings(null, Glossary.NONE);
  public static final RealTextSettings PLAIN = new RealTextSettings(true, Glossary.NONE);

  /** The default treatment, with a glossary. */
  public static RealTextSettings of(Glossary glossary) {
    return new RealTextSettings(null, glossary);
  }
}
