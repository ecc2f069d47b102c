package trellis.nmt.pipeline;

import trellis.parsing.DepthRule;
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
            help = "Share of updates on the source alone.",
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
        double noisedShare) {
  /** With predictions alone a model learns to ignore its template, since they add nothing. */
  public static final TemplateSettings DEFAULT =
      new TemplateSettings(DepthRule.DEFAULT, 0.5, 1, false, 0.25, 0.25);

  public TemplateSettings {
    Ranges.check(TemplateSettings.class, depth, alpha, topK, heldOut, referenceShare, noisedShare);
    if (referenceShare + noisedShare > 1) {
      throw new InputException("--reference-share and --noised-share must sum to at most 1");
    }
  }
}
