package trellis.nmt.translate;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.retrieval.Retriever;
import trellis.nmt.retrieval.TemplateWriter;
import trellis.nmt.templates.TemplatePredictor;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;
import trellis.text.Lines;

/**
 * Gives a line its templates: typed, predicted, or made of a draft and a match.
 *
 * @param knowsTrees whether typed templates are of constituents, as against drafts or matches
 */
record TemplateFinder(
    TextCodec codec,
    @Nullable TemplatePredictor predictor,
    @Nullable Retriever retriever,
    boolean knowsTrees) {
  /** The ids of a user's template, or null if it is blank. */
  int @Nullable [] typed(String template) {
    if (Lines.isBlank(template)) {
      return null;
    }
    if (retriever == null) {
      return codec.encodeTypedTemplate(template);
    }
    return knowsTrees
        ? codec.encodeTypedTemplate(TemplateWriter.predictedPart(template))
        : retriever.typed(template);
  }

  /**
   * The searches to make for one part of a line. A typed template takes the place of the predicted
   * one, or else of the draft and the match.
   */
  CompletableFuture<List<Attempt>> attempts(EncodedLine line, TextCodec.Source part) {
    if (retriever == null || (!knowsTrees && line.template() != null)) {
      return predicted(line, part);
    }
    return retriever
        .find(
            codec.decode(part.pieces()), line.request().guidance().match(), line.request().batch())
        .thenCompose(
            found ->
                predicted(line, part)
                    .thenApply(own -> own.stream().map(attempt -> attempt.plus(found)).toList()));
  }

  private CompletableFuture<List<Attempt>> predicted(EncodedLine line, TextCodec.Source part) {
    if (predictor == null || line.template() != null) {
      return LinkedFuture.completed(List.of(new Attempt(part, line.template(), 0, line, null)));
    }
    return predictor
        .submit(part.whole(), line.request().batch())
        .thenApply(
            templates ->
                templates.stream()
                    .map(t -> new Attempt(part, t.ids(), t.logProbability(), line, null))
                    .toList());
  }

  /** The ids behind a template as a result shows it. */
  int[] shown(String source, String template) {
    // A shown draft or match has lost its spacing, so it is found again.
    return retriever == null
        ? codec.encodeTypedTemplate(template)
        : TemplateWriter.join(
            codec.encodeTypedTemplate(TemplateWriter.predictedPart(template)),
            LinkedFuture.await(
                    retriever.find(
                        source,
                        retriever.corpus().flatMap(corpus -> corpus.nearest(source)).orElse(null),
                        RequestBatch.NONE))
                .template());
  }
}
