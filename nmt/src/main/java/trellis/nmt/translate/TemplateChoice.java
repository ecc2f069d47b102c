package trellis.nmt.translate;

import it.unimi.dsi.fastutil.ints.IntList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.SearchSettings;
import trellis.runs.RunException;
import trellis.text.scoring.Chrf;

/**
 * Picks among the translations that several templates gave one sentence.
 *
 * @param byRisk whether to take the one most like the others, in place of the likeliest
 * @param search how they were found
 */
record TemplateChoice(
    TextCodec codec, boolean byRisk, SearchSettings search, @Nullable Retriever retriever) {
  private static final Chrf CHRF = new Chrf();

  /** The outcomes of the best attempt, given those of each. */
  List<Outcome> among(List<List<Outcome>> ofAttempts) {
    List<List<Outcome>> candidates = ofAttempts.stream().filter(found -> !found.isEmpty()).toList();
    List<Outcome> firsts = candidates.stream().map(List::getFirst).toList();
    Comparator<Outcome> order = Comparator.comparingDouble(Outcome::jointLogProbability);
    if (byRisk) {
      order =
          Comparator.comparingDouble((Outcome one) -> agreement(one, firsts)).thenComparing(order);
    }
    return candidates.stream()
        .max(Comparator.comparing(List::getFirst, order))
        .map(this::ranked)
        .orElseThrow(
            () -> new RunException("the model's scores are not finite: its weights are damaged"));
  }

  /** A draft or a match has no say in samples, nor where a line brings a template or a prefix. */
  private List<Outcome> ranked(List<Outcome> outputs) {
    Attempt attempt = outputs.getFirst().attempt();
    Retriever.Found found = attempt.retrieved();
    if (retriever == null
        || found == null
        || search.sampling() != null
        || !attempt.sentence().request().parts().isEmpty()) {
      return outputs;
    }
    List<Hypothesis> all = outputs.stream().map(Outcome::hypothesis).toList();
    Set<IntList> seen = new HashSet<>();
    return retriever.rank(all, found, search.lengthPenalty()).stream()
        .filter(output -> seen.add(IntList.of(output.ids())))
        .map(output -> new Outcome(attempt, output))
        .toList();
  }

  /** Minimum Bayes risk, with chrF as the gain and every template's output as equally likely. */
  private double agreement(Outcome one, List<Outcome> all) {
    List<String> text = List.of(text(one));
    return all.stream()
        .mapToDouble(other -> CHRF.score(text, List.of(List.of(text(other)))).value())
        .sum();
  }

  private String text(Outcome outcome) {
    return codec.decode(outcome.hypothesis().ids());
  }
}
