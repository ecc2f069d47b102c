package trellis.nmt.huggingface;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import trellis.nmt.model.ModelShape;

/** Trellis's names for a model's tensors, and Transformers'. Import and export both read it. */
final class TensorNames {
  /**
   * One of our tensors, which is these of theirs laid end to end.
   *
   * @param rows of each of theirs; 1 for a vector
   */
  record Link(String ours, List<String> theirs, int rows, int columns) {}

  /** The tensors whose rows differ too, since they have one for each token or position. */
  static final Pair EMBEDDING = new Pair("embedding.weight", "model.shared.weight");

  static final Pair LOGITS_BIAS = new Pair("embedding.bias", "final_logits_bias");
  static final Pair SOURCE_POSITIONS =
      new Pair("source_encoder.positions.weight", "model.encoder.embed_positions.weight");
  static final Pair TARGET_POSITIONS =
      new Pair("decoder.positions.weight", "model.decoder.embed_positions.weight");

  record Pair(String ours, String theirs) {}

  private final ModelShape shape;
  private final List<Link> links = new ArrayList<>();

  private TensorNames(ModelShape shape) {
    this.shape = shape;
  }

  /** All but the {@link Pair}s. */
  static List<Link> of(ModelShape shape) {
    var names = new TensorNames(shape);
    names.stack("source_encoder.", "model.encoder.", shape.encoderLayers(), false);
    names.stack("decoder.", "model.decoder.", shape.decoderLayers(), true);
    return names.links;
  }

  private void stack(String ours, String theirs, int layers, boolean decodes) {
    int width = shape.width();
    List<String> keysAndValues = new ArrayList<>();
    // We name a norm for the sublayer before it. Pre-norm models name it for the one after it.
    List<String> ourNorms = new ArrayList<>();
    List<String> theirNorms = new ArrayList<>();
    for (int i = 0; i < layers; i++) {
      String our = ours + i + ".";
      String their = theirs + "layers." + i + ".";
      square(our + "attention.qkv", their + "self_attn.", "q_proj", "k_proj", "v_proj");
      square(our + "attention.out", their + "self_attn.", "out_proj");
      ourNorms.add(our + "attention_norm");
      theirNorms.add(their + "self_attn_layer_norm");
      if (decodes) {
        square(our + "source.q", their + "encoder_attn.", "q_proj");
        square(our + "source.out", their + "encoder_attn.", "out_proj");
        keysAndValues.addAll(List.of(their + "encoder_attn.k_proj", their + "encoder_attn.v_proj"));
        ourNorms.add(our + "context_norm");
        theirNorms.add(their + "encoder_attn_layer_norm");
      }
      linear(our + "ffn.expand", List.of(their + "fc1"), shape.feedForward(), width);
      linear(our + "ffn.contract", List.of(their + "fc2"), width, shape.feedForward());
      ourNorms.add(our + "ffn_norm");
      theirNorms.add(their + "final_layer_norm");
    }
    if (decodes) {
      linear("source_encoder.kv", keysAndValues, width, width);
    }
    if (shape.preNorm()) {
      ourNorms.addFirst(ours + "entry_norm");
      theirNorms.add(theirs + "layer_norm");
    }
    if (shape.conventions().embeddingNorm()) {
      ourNorms.add(ours + "embedding_norm");
      theirNorms.add(theirs + "layernorm_embedding");
    }
    for (int i = 0; i < ourNorms.size(); i++) {
      link(ourNorms.get(i), List.of(theirNorms.get(i)), ".weight", 1, width);
      link(ourNorms.get(i), List.of(theirNorms.get(i)), ".bias", 1, width);
    }
  }

  private void square(String ours, String scope, String... theirs) {
    linear(ours, Stream.of(theirs).map(scope::concat).toList(), shape.width(), shape.width());
  }

  private void linear(String ours, List<String> theirs, int outputs, int inputs) {
    link(ours, theirs, ".weight", outputs, inputs);
    link(ours, theirs, ".bias", 1, outputs);
  }

  private void link(String ours, List<String> theirs, String suffix, int rows, int columns) {
    links.add(
        new Link(
            ours + suffix, theirs.stream().map(name -> name + suffix).toList(), rows, columns));
  }
}
