package trellis.nmt.model;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.engine.Operations;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;

/** Equation 2, for the source or the template, and every decoder layer's keys and values of it. */
public final class Encoder {
  private record Layer(
      String name,
      SelfAttention attention,
      AddAndNorm attentionNorm,
      Function<Tensor, Branch> feedForward,
      AddAndNorm feedForwardNorm) {
    Hidden apply(Hidden x, Tokens tokens) {
      Hidden attended = attentionNorm.apply(x, attention.apply(x.input(), tokens, false));
      return feedForwardNorm.apply(attended, feedForward.apply(attended.input()));
    }
  }

  private final String name;
  private final StackEntry entry;
  private final List<Layer> layers = new ArrayList<>();
  private final Linear keysAndValues;
  private final @Nullable Pointer pointer;
  private final List<UnaryOperator<Tensor>> keyNorms = new ArrayList<>();

  Encoder(ParameterScope parent, String name, Parts parts, Attention kernels) {
    ParameterScope scope = parent.child(name);
    ModelShape shape = parts.shape();
    this.name = name;
    entry = new StackEntry(scope, parts);
    for (int i = 0; i < shape.encoderLayers(); i++) {
      ParameterScope layer = scope.child(Integer.toString(i));
      layers.add(
          new Layer(
              name + "." + i,
              new SelfAttention(layer.child("attention"), parts, kernels),
              new AddAndNorm(layer.child("attention_norm"), parts),
              parts.feedForward(layer.child("ffn")),
              new AddAndNorm(layer.child("ffn_norm"), parts)));
    }
    keysAndValues =
        SelfAttention.projections(
            scope.child("kv"), shape.width(), 2 * shape.decoderLayers() * shape.keyWidth());
    for (int i = 0; shape.switches().qkNorm() && i < shape.decoderLayers(); i++) {
      keyNorms.add(parts.headNorm(scope.child("k_norm." + i)));
    }
    pointer = parts.pointer(scope.child("copy"));
  }

  /** What copies from this encoder's input, if the model copies. */
  @Nullable Pointer pointer() {
    return pointer;
  }

  /** Returns [rows, {@link Memory#width}]. */
  public Tensor apply(Tape tape, Tokens tokens) {
    Hidden state = entry.apply(tape, tokens);
    for (Layer layer : layers) {
      Hidden x = state;
      state = x.then(layer.name(), () -> layer.apply(x, tokens));
    }
    tape.section(name + ".kv");
    Tensor all = keysAndValues.apply(state.input());
    Tensor ofLayers = keyNorms.isEmpty() ? all : withNormalizedKeys(all);
    if (pointer == null) {
      return ofLayers;
    }
    tape.section(name + ".trail");
    List<Tensor> toCopy = pointer.keysAndValues(state.input(), tokens);
    return Operations.concatenateColumns(ofLayers, toCopy.getFirst(), toCopy.getLast());
  }

  /** Here, a search normalises a sentence's keys once, and not at every step. */
  private Tensor withNormalizedKeys(Tensor all) {
    Tensor[] parts = all.split(2 * keyNorms.size()).toArray(Tensor[]::new);
    for (int i = 0; i < keyNorms.size(); i++) {
      parts[2 * i] = keyNorms.get(i).apply(parts[2 * i]);
    }
    return Operations.concatenateColumns(parts);
  }
}
