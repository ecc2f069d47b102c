package trellis.nmt.pipeline;

import java.util.List;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.retrieval.DraftSystem;
import trellis.parsing.DepthRule;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * How soft templates are cut, predicted and trained on.
 *
 * @param alpha the share of updates on the source alone (equation 7)
 * @param topK each sentence is trained on one of this many predictions, drawn anew each epoch
 * @param heldOut whether each half of the training set is predicted by a model of the other half
 * @param referenceShare the share of sentences trained on their reference's own template, cut at a
 *     depth near equation 8's
 * @param noisedShare the share trained on such a template with errors put in
 */
public record TemplateSettings(
    DepthRule depth,
    @Flag(
            name = "--alpha",
            label = "P",
            help = "Share of updates on the source alone; 0 if no template is predicted.",
            min = 0,
            below = 1)
        double alpha,
    @Flag(
            name = "--top-k",
            label = "K",
            help = "Train on the K best predicted templates.",
            min = 1,
            max = 16)
        int topK,
    @Flag(
            name = "--held-out",
            help = "Predict each half of the training set with a model of the other.")
        boolean heldOut,
    @Flag(
            name = "--reference-share",
            label = "P",
            help = "Share of sentences trained on their reference's template.",
            min = 0,
            max = 1)
        double referenceShare,
    @Flag(
            name = "--noised-share",
            label = "P",
            help = "Share trained on such a template with errors put in.",
            min = 0,
            max = 1)
        double noisedShare,
    @Flag(
            name = "--template-source",
            help = "Where templates come from; join several with commas. Default: predicted.")
        @Added(before = "[\"PREDICTED\"]")
        List<TemplateSource> sources,
    @Flag(
            name = "--draft-system",
            help = "What writes the drafts; auto is tat if the source language has a parser.")
        @Added(before = "AUTO")
        DraftSystem draftSystem) {
  /** With predictions alone a model learns to ignore its template, since they add nothing. */
  public static final TemplateSettings DEFAULT =
      new TemplateSettings(
          DepthRule.DEFAULT,
          0.5,
          1,
          false,
          0.25,
          0.25,
          List.of(TemplateSource.PREDICTED),
          DraftSystem.AUTO);

  public TemplateSettings {
    Ranges.check(
        TemplateSettings.class,
        depth,
        alpha,
        topK,
        heldOut,
        referenceShare,
        noisedShare,
        sources,
        draftSystem);
    sources = sources.stream().distinct().sorted().toList();
    if (sources.isEmpty()) {
      throw new InputException("--template-source needs predicted, memory or draft");
    }
    if (referenceShare + noisedShare > 1) {
      throw new InputException("--reference-share and --noised-share must sum to at most 1");
    }
  }

  /** For predicted templates. */
  public TemplateSettings(
      DepthRule depth,
      double alpha,
      int topK,
      boolean heldOut,
      double referenceShare,
      double noisedShare) {
    this(
        depth,
        alpha,
        topK,
        heldOut,
        referenceShare,
        noisedShare,
        DEFAULT.sources,
        DEFAULT.draftSystem);
  }

  public boolean predicts() {
    return sources.contains(TemplateSource.PREDICTED);
  }

  /** Whether templates come from a memory or from drafts. */
  public boolean retrieves() {
    return !sources.equals(DEFAULT.sources);
  }
}
