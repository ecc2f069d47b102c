package trellis.bench.models;

import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;

/** Translates random sentences with a case's model. Its memory lives as long as the device. */
final class RandomSearch {
  private final BeamSearch search;
  private final List<Request> requests;

  RandomSearch(ModelCase workload, int sentences, Device device) {
    search =
        new BeamSearch(
            EncoderDecoder.of(workload.randomModelForInference(device), workload.vocabulary()),
            SearchSettings.DEFAULT);
    requests =
        workload.randomExamples(sentences).stream()
            .map(
                e ->
                    Request.of(e.source(), 1)
                        .withTemplate(workload.hasTemplates() ? e.template() : null)
                        .exactly(workload.length()))
            .toList();
  }

  List<List<Hypothesis>> search() {
    return search.search(requests);
  }
}
