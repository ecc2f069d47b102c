package trellis.nmt.pipeline;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.encoding.TargetTrees;
import trellis.nmt.retrieval.Ranking;
import trellis.nmt.shape.ModelShape;
import trellis.parsing.DepthRule;
import trellis.parsing.Template;
import trellis.parsing.Tree;
import trellis.parsing.Treebank;
import trellis.pipeline.Resources;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.stages.ScoreStage;
import trellis.pipeline.stages.ScoreStage.Variant;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunFolder;

/**
 * The ways in which a neural run is scored: as it is, and if it has templates, with none and with
 * the reference's.
 */
record NeuralScoring(RunFolder run, TrainingCorpus corpus, Recipe recipe, Resources resources) {
  RunResults score() {
    Checkpoint model = RunSettings.checkpointOf(run);
    List<String> weights = new ArrayList<>(List.of(Stored.MODEL));
    List<Variant> variants = new ArrayList<>(List.of(new Variant("", () -> open(model, 1))));
    TemplateSettings templates = recipe.predictedTemplates();
    if (model.retrieval() != null) {
      weights.addAll(model.retrieval().files(true));
    }
    if (run.has(Ranking.FILE)) {
      weights.add(Ranking.FILE);
    }
    if (templates != null) {
      weights.add(Stored.PREDICTOR);
      variants.add(new Variant(RunResults.NO_TEMPLATE, () -> open(model, 0)));
      variants.add(
          new Variant(
              RunResults.ORACLE,
              () -> open(model, 1),
              split -> withOwnTemplates(split, model.codec(), templates.depth())));
    }
    return new ScoreStage(run, corpus, resources.progress())
        .score(List.of(Stored.checksums(run, weights), recipe.search()), variants, List.of());
  }

  private GuidedTranslator open(Checkpoint model, int predictedTemplates) {
    return new TranslateSettings(recipe.search(), predictedTemplates, /* trustCode= */ true)
        .open(List.of(model), resources);
  }

  private List<Sentence> withOwnTemplates(CorpusSplit split, TextCodec codec, DepthRule rule) {
    if (!TargetTrees.existFor(corpus, split)) {
      return List.of();
    }
    Iterator<Tree> trees = run.read(Stored.trees(split.name()), Treebank::read).trees().iterator();
    List<Sentence> requests = new ArrayList<>();
    for (String source : split.sourcesToTranslate()) {
      Template cut =
          Template.of(trees.next(), rule.depth(codec.tokenizer().tokenize(source).size()));
      String template = codec.asTyped(cut).toString();
      // A line with a template is taken whole, which one longer than any in training cannot be.
      boolean fits =
          codec.encodeSource(source).whole().length <= recipe.lengthLimit()
              && codec.encodeTypedTemplate(template).length < ModelShape.OWN_POSITIONS;
      requests.add(Sentence.of(source).withTemplate(fits ? template : ""));
    }
    return requests;
  }
}
