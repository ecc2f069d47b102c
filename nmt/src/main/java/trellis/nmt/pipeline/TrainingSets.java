package trellis.nmt.pipeline;

import java.util.List;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.data.Sentences;
import trellis.nmt.encoding.EncodeStage;
import trellis.nmt.encoding.TextStage;
import trellis.nmt.retrieval.RetrievalStages;
import trellis.nmt.templates.TemplateMix;
import trellis.runs.RunFolder;

/** A run's encoded sets, as the examples that each of its models learns from. */
record TrainingSets(RunFolder run, Recipe recipe, TextCodec codec, RetrievalStages retrieval) {
  static final String TRAIN = "train";
  static final String VALID = "valid";

  Examples templatedValid(TemplateSettings settings) {
    return retrieval.addTo(
        settings.predicts() ? predictedValid() : pairs(VALID), VALID, recipe.seed());
  }

  private Examples predictedValid() {
    Sentences templates = Stored.sentences(run, Stored.predictedTemplates(VALID, 0));
    return withTemplates(pairs(VALID), (i, _) -> templates.get(i), 0);
  }

  Examples mixed(TemplateSettings settings, List<String> predicted) {
    if (!settings.predicts()) {
      return pairs(TRAIN);
    }
    var mix =
        new TemplateMix(
            settings.referenceShare(),
            settings.noisedShare(),
            EncodeStage.DEPTH_OFFSETS.stream()
                .map(deeper -> Stored.sentences(run, Stored.referenceTemplates(TRAIN, deeper)))
                .toList(),
            predicted.stream().map(name -> Stored.sentences(run, name)).toList(),
            codec.vocabulary(),
            recipe.seed());
    return withTemplates(pairs(TRAIN), mix::draw, mix.longest());
  }

  private interface Templates {
    int[] get(int index, int epoch);
  }

  private static Examples withTemplates(Examples pairs, Templates templates, int longest) {
    return Examples.of(
        pairs.size(),
        (i, epoch) -> {
          Example pair = pairs.get(i, epoch);
          return new Example(pair.source(), templates.get(i, epoch), pair.target());
        },
        longest);
  }

  /** A language model reads each source as its prompt. */
  Examples framed(Examples pairs) {
    int end = recipe.model().shape().ids().end();
    return recipe.model().shape().isLanguageModel() && !recipe.plainText()
        ? Examples.of(pairs.size(), (i, epoch) -> pairs.get(i, epoch).continued(end), 0)
        : pairs;
  }

  List<String> sides() {
    return recipe.plainText() ? List.of(TextStage.SIDE) : List.of("source", "target");
  }

  /** A set's pairs, or its windows of plain text. */
  Examples pairs(String split) {
    if (recipe.plainText()) {
      Sentences windows = sentences(split, TextStage.SIDE);
      return Examples.of(windows.size(), (i, _) -> Example.ofText(windows.get(i), 1), 0);
    }
    return Examples.of(sentences(split, "source"), sentences(split, "target"));
  }

  Examples templatePairs(String split) {
    return Examples.of(
        sentences(split, "source"), Stored.sentences(run, Stored.referenceTemplates(split, 0)));
  }

  Sentences sentences(String split, String side) {
    return Stored.sentences(run, Stored.ids(split, side));
  }
}
