package trellis.nmt.translate;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.search.Hypothesis;

/** One search: a sentence, and a template for it with its log-probability. */
@SuppressWarnings("ArrayRecordComponent")
record Attempt(
    TextCodec.Source source,
    int @Nullable [] template,
    double templateLogProbability,
    EncodedLine sentence,
    Retriever.@Nullable Found retrieved) {
  List<Outcome> outcomes(List<Hypothesis> found) {
    return found.stream().map(hypothesis -> new Outcome(this, hypothesis)).toList();
  }

  /** With a draft or a match after its template. */
  Attempt plus(Retriever.Found found) {
    int[] both = TemplateWriter.join(requireNonNullElse(template, new int[0]), found.template());
    return new Attempt(source, both, templateLogProbability, sentence, found);
  }
}
