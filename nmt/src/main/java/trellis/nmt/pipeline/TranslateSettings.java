package trellis.nmt.pipeline;

import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.translate.NeuralTranslator;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * How to translate.
 *
 * @param predictedTemplates how many templates to predict for a line that brings none. With
 *     several, equation 1 picks among their translations; with 0, the source alone is used
 * @param attentionMaps whether results hold the weights of every attention
 * @param trustCode whether to compile and run attention code that a run's folder holds
 */
public record TranslateSettings(
    SearchSettings search,
    @Flag(
            name = "--predicted-templates",
            label = "K",
            help =
                "Try K predicted templates, and keep the likeliest pair; 0 uses the source alone.",
            min = 0,
            max = 16,
            only = "st-nmt")
        int predictedTemplates,
    @Flag(
            name = "--trust-code",
            help = "Compile and run the attention code that a run was trained with.")
        boolean trustCode,
    @Flag(name = "--attention-maps", help = "Give each output's attention weights, as JSON.")
        boolean attentionMaps) {
  public static final TranslateSettings DEFAULT = new TranslateSettings(SearchSettings.DEFAULT, 1);

  public TranslateSettings(SearchSettings search, int predictedTemplates) {
    this(search, predictedTemplates, false);
  }

  public TranslateSettings(SearchSettings search, int predictedTemplates, boolean trustCode) {
    this(search, predictedTemplates, trustCode, false);
  }

  public TranslateSettings {
    Ranges.check(TranslateSettings.class, search, predictedTemplates, trustCode, attentionMaps);
  }

  NeuralTranslator open(List<Checkpoint> members, Device device) {
    return new NeuralTranslator(
        members, device, search, predictedTemplates, trustCode, attentionMaps);
  }
}
