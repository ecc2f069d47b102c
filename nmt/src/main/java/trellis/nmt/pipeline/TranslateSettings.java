package trellis.nmt.pipeline;

import java.util.List;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.translate.NeuralTranslator;
import trellis.pipeline.Resources;
import trellis.text.InputException;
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
        boolean attentionMaps,
    @Flag(
            name = "--without-memory",
            only = "st-nmt",
            help = "Do not use the run's corpus as a memory.")
        boolean withoutMemory,
    @Flag(
            name = "--bind-templates",
            only = "st-nmt",
            help = "Make each output hold the words of its given template, in order.")
        boolean bindTemplates,
    @Flag(
            name = "--mbr",
            only = "st-nmt",
            help = "Of several predicted templates' outputs, keep the one most like the others.")
        boolean mbr) {
  public static final TranslateSettings DEFAULT = new TranslateSettings(SearchSettings.DEFAULT, 1);

  public TranslateSettings(SearchSettings search, int predictedTemplates) {
    this(search, predictedTemplates, false);
  }

  public TranslateSettings(SearchSettings search, int predictedTemplates, boolean trustCode) {
    this(search, predictedTemplates, trustCode, false);
  }

  public TranslateSettings(
      SearchSettings search, int predictedTemplates, boolean trustCode, boolean attentionMaps) {
    this(search, predictedTemplates, trustCode, attentionMaps, false, false, false);
  }

  public TranslateSettings {
    Ranges.check(
        TranslateSettings.class,
        search,
        predictedTemplates,
        trustCode,
        attentionMaps,
        withoutMemory,
        bindTemplates,
        mbr);
    if (mbr && predictedTemplates < 3) {
      throw new InputException("--mbr needs --predicted-templates of at least 3");
    }
  }

  public TranslateSettings withSearch(SearchSettings other) {
    return new TranslateSettings(
        other, predictedTemplates, trustCode, attentionMaps, withoutMemory, bindTemplates, mbr);
  }

  /** Loads an ensemble, to translate in this way. */
  public NeuralTranslator open(List<Checkpoint> members, Resources resources) {
    Checkpoint first = members.getFirst();
    Retrieval stored = first.retrieval();
    if (withoutMemory && (stored == null || !stored.takesMemory())) {
      throw new InputException(
          first.origin() + " takes no memory: it was not trained with --template-source memory");
    }
    if (stored != null && first.predictor() == null && predictedTemplates != 1) {
      throw new InputException(
          first.origin() + " predicts no templates, so leave out --predicted-templates");
    }
    Retriever retriever =
        stored == null
            ? null
            : new Retriever(
                stored,
                new TemplateWriter(first.codec(), first.spec().lengthLimit()),
                !withoutMemory,
                resources);
    return new NeuralTranslator(
        members,
        resources.device().get(),
        search,
        new NeuralTranslator.Templates(predictedTemplates, mbr, retriever, bindTemplates),
        trustCode,
        attentionMaps);
  }
}
