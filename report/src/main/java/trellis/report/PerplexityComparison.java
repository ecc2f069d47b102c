package trellis.report;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.results.RunResults;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/** Finished language models, by their perplexity on the same tokens. */
public final class PerplexityComparison {
  private PerplexityComparison() {}

  /** Whether a run is one that {@link #table} takes. */
  public static boolean suits(Path folder) {
    return !scores(RunFolder.openReadOnly(folder)).isEmpty();
  }

  private static List<RunResults.TextScore> scores(RunFolder run) {
    return run.has(RunResults.NAME)
        ? run.readJson(RunResults.NAME, RunResults.class).perplexities()
        : List.of();
  }

  /**
   * As plain text. It refuses runs whose texts, vocabularies or windows differ.
   *
   * @param split {@code valid} or {@code test}; null for the latter if the first run has it
   */
  public static String table(List<Path> folders, @Nullable String split) {
    RunFolder first = RunFolder.openReadOnly(folders.getFirst());
    String set = split != null ? split : scores(first).getLast().split();
    String windows = "data/" + set + ".target.ids";
    List<List<String>> cells =
        new ArrayList<>(List.of(List.of("run", "set", "perplexity", "tokens")));
    for (Path folder : folders) {
      RunFolder run = RunFolder.openReadOnly(folder);
      RunResults.TextScore score =
          scores(run).stream()
              .filter(each -> each.split().equals(set))
              .findAny()
              .orElseThrow(
                  () -> new RunException(folder + " has no perplexity on a " + set + " set"));
      if (!run.checksum(windows).equals(first.checksum(windows))) {
        throw new RunException(
            "%s and %s were scored on different tokens or windows, so their perplexities cannot be compared"
                .formatted(first.path(), folder));
      }
      cells.add(
          List.of(
              RunComparison.printable(folder.toString()),
              set,
              String.format(Locale.ROOT, "%.3f", score.perplexity()),
              Long.toString(score.tokens())));
    }
    return RunComparison.aligned(cells);
  }
}
