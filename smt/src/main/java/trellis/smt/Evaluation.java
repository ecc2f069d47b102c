package trellis.smt;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.runs.RunFolder;
import trellis.smt.SmtPipeline.Result;
import trellis.smt.search.Model;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.Lines;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;

/** The stages that decode with a run's finished tables: tuning, and scoring. */
final class Evaluation {
  private final StoredRun stored;
  private final SmtSettings settings;
  private final Inputs inputs;
  private final RunFolder run;
  private final Workspace workspace;
  private final Stages stages;
  private @Nullable Model model;

  Evaluation(StoredRun stored, Inputs inputs, RunFolder run, Workspace workspace) {
    this.stored = stored;
    this.settings = stored.smt();
    this.inputs = inputs;
    this.run = run;
    this.workspace = workspace;
    stages = new Stages(run, workspace.log());
  }

  private Model model() {
    if (model == null) {
      model = stored.model(run);
    }
    return model;
  }

  /** All that decoding a split depends on, but for the weights. */
  private List<?> decodingKey(String name, SmtData.Split split) {
    var key = new ArrayList<Object>(List.of(settings, stages.checksums("rules")));
    for (int m = 1; m <= stored.languageModels(); m++) {
      key.add(stages.checksums("lm" + m));
    }
    key.add(run.checksum(name + ".trees"));
    split.references().forEach(reference -> key.add(inputs.checksum(reference)));
    return key;
  }

  private List<List<Forest>> sentences(String name) {
    return new Preparation(settings, workspace).load(name, run);
  }

  private Bleu bleu(List<List<String>> references) {
    return Bleu.suitedTo(references.getFirst(), settings.tokenized(), /* lowercase= */ false);
  }

  private static List<List<String>> references(SmtData.Split split) {
    return split.references().stream().map(Lines::read).toList();
  }

  void tune(SmtData.Split valid) {
    List<List<String>> references = references(valid);
    run.stage(
        "tune",
        List.of(decodingKey(SmtData.VALID, valid).toString()),
        outputs -> {
          var tuning =
              new Tuning(
                  settings,
                  model(),
                  sentences(SmtData.VALID),
                  references,
                  bleu(references),
                  workspace);
          outputs.json(Weights.FILE, tuning.tune(run));
        });
  }

  List<Result> score(Map<String, SmtData.Split> splits) {
    var results = new ArrayList<Result>();
    splits.forEach((name, split) -> results.add(score(name, split)));
    run.truncateMetrics("score", -1);
    for (Result result : results) {
      var line = new LinkedHashMap<String, Object>();
      line.put("split", result.split());
      line.put("bleu", result.bleu().value());
      line.put("chrf", result.chrf().value());
      line.put("signature", result.bleu().signature());
      run.appendMetric("score", 0, line);
    }
    return results;
  }

  private Result score(String name, SmtData.Split split) {
    List<List<String>> references = references(split);
    stages.run(
        "translate-" + name,
        List.of(decodingKey(name, split), run.checksum(Weights.FILE)),
        files -> translate(name, references, files));
    List<String> output = Lines.read(run.file(name + ".hyp"));
    return new Result(
        name, bleu(references).score(output, references), new Chrf().score(output, references));
  }

  private void translate(String name, List<List<String>> references, Function<String, Path> files)
      throws IOException {
    Weights weights = run.readJson(Weights.FILE, Weights.class);
    var decoder = new LineDecoder(settings, model(), weights, settings.search().beam());
    List<List<Forest>> sentences = sentences(name);
    long started = System.nanoTime();
    List<String> output =
        workspace.map(
            sentences.size(), s -> decoder.text(decoder.search(sentences.get(s), 1).getFirst()));
    double rate = output.size() * 1e9 / (System.nanoTime() - started);
    workspace.log("%s: %,.0f sentences/s", name, rate);
    Lines.write(files.apply(name + ".hyp"), output);
    for (int r = 0; r < references.size(); r++) {
      Lines.write(files.apply(name + ".ref" + (r == 0 ? "" : r + 1)), references.get(r));
    }
  }
}
