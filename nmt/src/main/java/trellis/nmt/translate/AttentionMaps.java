package trellis.nmt.translate;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.engine.AttentionWeights;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.pipeline.translate.Translation.Detail;
import trellis.text.subword.Vocabulary;

/** The weights of each of a model's attentions, as it writes some translation. */
record AttentionMaps(Transformer model, Vocabulary vocabulary) {
  private static final String END = "</s>";
  private static final JsonMapper JSON = new JsonMapper();

  private record AttentionMap(Map<String, Object> fields) implements Detail {
    @Override
    public String line() {
      return JSON.valueToTree(fields).toString();
    }
  }

  List<Detail> of(Example example, boolean withTemplate) {
    Capacity capacity = Capacity.of(List.of(example));
    List<Detail> maps = new ArrayList<>();
    List<String> sections = new ArrayList<>();
    try (Workspace workspace = new Workspace(model.device());
        Batch batch = new Batch(model, capacity, false)) {
      batch.load(List.of(example), 0);
      try (Tape tape = Tape.inference(workspace)) {
        tape.observeAttention(
            call -> {
              if (call.section().endsWith("trail")) {
                return; // Its weights are fixed.
              }
              int earlier = (int) sections.stream().filter(call.section()::equals).count();
              sections.add(call.section());
              // Copying attends to the source and the template alone.
              maps.add(
                  describe(example, call, earlier + (call.section().endsWith("copy") ? 1 : 0)));
            });
        model.forward(
            tape, batch.source(), withTemplate ? batch.template() : null, batch.target(), _ -> {});
      }
    }
    return maps;
  }

  /** A decoder's layer attends to itself, then to the source, and then to the template. */
  private Detail describe(Example example, AttentionWeights call, int earlierInLayer) {
    String layer = call.section();
    boolean decodes = layer.startsWith("decoder");
    int[] own =
        decodes
            ? example.target()
            : layer.startsWith("template") ? example.template() : example.source();
    // A decoder's row reads one piece and writes the next. As a query, it is named by the latter.
    List<String> keys =
        switch (earlierInLayer) {
          case 0 -> decodes ? Stream.concat(Stream.of("<s>"), spelled(own)).toList() : ended(own);
          case 1 -> ended(example.source());
          default -> ended(example.template());
        };
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("layer", layer);
    fields.put("to", List.of("self", "source", "template").get(earlierInLayer));
    fields.put("queries", ended(own));
    fields.put("keys", keys);
    fields.put("weights", rounded(call.ofFirstSequence()));
    return new AttentionMap(fields);
  }

  private Stream<String> spelled(int[] ids) {
    return IntStream.of(ids).mapToObj(this::spelled);
  }

  /** One of our pieces that does not end its word is marked, as in subword-nmt. */
  private String spelled(int id) {
    if (!vocabulary.isLabel(id) && vocabulary.imported().isPresent()) {
      return vocabulary.imported().get().name(id);
    }
    return vocabulary.isLabel(id)
        ? vocabulary.label(id)
        : String.join("", vocabulary.decode(new int[] {id}))
            + (vocabulary.endsWord(id) ? "" : "@@");
  }

  private List<String> ended(int[] ids) {
    return Stream.concat(spelled(ids), Stream.of(END)).toList();
  }

  private static float[][][] rounded(float[][][] weights) {
    for (float[][] head : weights) {
      for (float[] row : head) {
        for (int key = 0; key < row.length; key++) {
          row[key] = Math.round(row[key] * 1e4f) / 1e4f;
        }
      }
    }
    return weights;
  }
}
