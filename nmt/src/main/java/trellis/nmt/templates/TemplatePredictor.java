package trellis.nmt.templates;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.translate.RequestBatch;

/** The first phase: a Transformer from a source to its translation's template. */
public final class TemplatePredictor implements AutoCloseable {
  private static final int BEAM = 5;
  private static final List<Hypothesis> EMPTY = List.of(new Hypothesis(new int[0], 0, 0));

  private final BeamSearch search;
  private final double lengthRatio;
  private final int lengthLimit;

  /** It predicts up to {@code topK} templates, each of at most {@code lengthLimit} ids. */
  public TemplatePredictor(Transformer model, int topK, double lengthRatio, int lengthLimit) {
    this.search =
        new BeamSearch(
            EncoderDecoder.of(model, model.embedding().symbols()),
            new SearchSettings(Math.max(BEAM, topK), topK, 1));
    this.lengthRatio = lengthRatio;
    this.lengthLimit = lengthLimit;
  }

  public int batchSize() {
    return search.batchSize();
  }

  /** At least one template for each source, best first. */
  public List<List<Hypothesis>> predict(List<int[]> sources) {
    return search.search(sources.stream().map(this::request).toList()).stream()
        .map(TemplatePredictor::orEmpty)
        .toList();
  }

  /** The same for one source, beside whatever else the device is searching. */
  public CompletableFuture<List<Hypothesis>> submit(int[] source, RequestBatch batch) {
    return search.submit(request(source), batch).thenApply(TemplatePredictor::orEmpty);
  }

  private Request request(int[] source) {
    return Request.of(source, lengthRatio).atMost(lengthLimit + 1);
  }

  private static List<Hypothesis> orEmpty(List<Hypothesis> found) {
    return found.isEmpty() ? EMPTY : found;
  }

  @Override
  public void close() {
    search.close();
  }
}
