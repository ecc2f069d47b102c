package trellis.smt;

import java.util.ArrayList;
import java.util.List;
import trellis.parsing.TreeReader;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.results.RunResults;
import trellis.pipeline.stages.ScoreStage;
import trellis.pipeline.stages.ScoreStage.Variant;
import trellis.pipeline.stages.SharedRun;
import trellis.pipeline.translate.Sentence;
import trellis.runs.RunFolder;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.scoring.Bleu;

/** The stages that decode with a run's finished tables: tuning, and scoring. */
record Evaluation(
    StoredRun stored,
    SmtData data,
    Parses parses,
    SharedRun shared,
    Workspace workspace,
    ProgressLog progress) {
  /** All that decoding depends on, but for the weights and the sentences. */
  private List<Object> modelKey() {

    var key = new ArrayList<Object>(List.of(stored.smt(), checksums("rules")));
    for (int m = 1; m <= stored.languageModels(); m++) {
      key.add(checksums("lm" + m));
    }
    return key;
  }

  private List<String> checksums(String folder) {
    RunFolder run = shared.folder();
    return run.names().stream()
        .filter(name -> name.startsWith(folder + "/"))
        .map(run::checksum)
        .toList();
  }

  void tune() {
    RunFolder run = shared.folder();
    SmtSettings settings = stored.smt();
    CorpusSplit valid = data.valid();
    List<Object> key = modelKey();
    key.add(run.checksum("valid.trees"));
    key.addAll(valid.referenceChecksums());
    shared.stage(
        "tune",
        List.of(Stages.text(key)),
        InputFile.reading(
            valid.files(),
            outputs -> {
              List<List<String>> references = valid.references();
              Bleu bleu =
                  Bleu.suitedTo(
                      references.getFirst(), settings.tokenized(), /* lowercase= */ false);
              List<List<Forest>> sentences =
                  new Preparation(settings, workspace, parses).load("valid", run);
              var tuning =
                  new TuneStage(
                      settings, stored.model(run), sentences, references, bleu, workspace);
              outputs.json(TunedWeights.FILE, tuning.tune(run, progress));
            }));
  }

  RunResults score(List<String> notes) {
    RunFolder run = shared.folder();
    var plain =
        new Variant(
            "",
            () -> new TunedModel(run, SmtTranslator.Options.BEST, workspace, parses),
            this::requests);
    return new ScoreStage(run, data.corpus(stored.smt().languages()), progress)
        .score(List.of(modelKey(), run.checksum(TunedWeights.FILE)), List.of(plain), notes);
  }

  private List<Sentence> requests(CorpusSplit split) {
    InputFile given = stored.smt().parses() ? split.trees() : null;
    try (TreeReader trees = given == null ? null : TreeReader.open(given.path())) {
      return split.sourcesToTranslate().stream()
          .map(line -> Sentence.of(line).withTree(trees == null ? null : trees.next()))
          .toList();
    }
  }
}
