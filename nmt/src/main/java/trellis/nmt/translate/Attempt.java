package trellis.nmt.translate;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.retrieval.TemplateWriter;

/** One search: a part of a line, and a template for it with its log-probability. */
@SuppressWarnings("ArrayRecordComponent")
record Attempt(
    int[] source,
    int @Nullable [] template,
    double templateLogProbability,
    EncodedLine sentence,
    Retriever.@Nullable Found retrieved) {
  /** With a draft or a match after its template. */
  Attempt plus(Retriever.Found found) {
    int[] both = TemplateWriter.join(requireNonNullElse(template, new int[0]), found.template());
    return new Attempt(source, both, templateLogProbability, sentence, found);
  }
}
