package trellis.nmt.pipeline;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.decoding.Perplexity;
import trellis.nmt.encoding.TextStage;
import trellis.nmt.model.Transformer;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunFolder;

/** Scores a language model that has learnt plain text. */
final class TextScoring {
  private TextScoring() {}

  /** The perplexity of the held-out sets, unless it is known. */
  static RunResults score(RunFolder run, List<String> splits, Device device) {
    List<String> files =
        Stream.concat(
                Stream.of(Stored.MODEL),
                splits.stream().map(split -> Stored.ids(split, TextStage.SIDE)))
            .toList();
    List<?> key = Stored.checksums(run, files);
    if (!run.isDone(RunResults.STAGE, key)) {
      RunResults.discard(run);
      run.stage(
          RunResults.STAGE,
          key,
          outputs -> outputs.json(RunResults.NAME, measure(run, splits, device)));
    }
    RunResults results = run.readJson(RunResults.NAME, RunResults.class);
    run.truncateMetrics(RunResults.STAGE, -1);
    results.perplexities().forEach(set -> run.appendMetric(RunResults.STAGE, 0, set));
    return results;
  }

  private static RunResults measure(RunFolder run, List<String> splits, Device device) {
    Checkpoint stored = RunSettings.checkpointOf(run);
    List<RunResults.TextScore> scores = new ArrayList<>();
    try (Transformer model =
        stored
            .modelsOn(device, /* trustCode= */ true)
            .load(stored.weights(), /* templates= */ false)) {
      for (String split : splits) {
        Perplexity found =
            Perplexity.of(
                model,
                Stored.sentences(run, Stored.ids(split, TextStage.SIDE)),
                stored.promptTokens().before().length);
        scores.add(new RunResults.TextScore(split, found.value(), found.tokens()));
      }
    }
    return new RunResults(List.of(), List.of(), List.of(), scores);
  }
}
