package trellis.nmt.model;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.engine.Operations;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.Linear;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;

/** Equation 2, for the source or the template, and every decoder layer's keys and values of it. */
public final class Encoder {
  private final String name;
  private final int end;
  private final Stack stack;
  private final Linear keysAndValues;
  private final @Nullable Pointer pointer;
  private final List<UnaryOperator<Tensor>> keyNorms = new ArrayList<>();

  Encoder(
      Device device,
      ParameterScope parent,
      String name,
      ModelShape shape,
      EmbeddingTable embedding,
      Attention kernels) {
    ParameterScope scope = parent.child(name);
    var parts = new Parts(shape, Objects.requireNonNull(shape.encoder()));
    var decoder = new Parts(shape, shape.decoder());
    int layers = shape.decoder().layers();
    this.name = name;
    end = shape.ids().end();
    stack =
        new Stack(
            parent,
            name,
            parts,
            embedding,
            new Positions(device, scope, parts, /* causal= */ false),
            kernels,
            null);
    keysAndValues =
        decoder.intoHeads(scope.child("kv"), 2 * layers * decoder.attention().keyWidth());
    boolean normalizesKeys = decoder.attention().headNorm() != AttentionShape.HeadNorm.NONE;
    for (int i = 0; normalizesKeys && i < layers; i++) {
      keyNorms.add(decoder.headNorm(scope.child("k_norm." + i)));
    }
    // No variant of attention applies to the pointer.
    pointer =
        shape.copies()
            ? new Pointer(scope.child("copy"), shape, embedding, device.attention())
            : null;
  }

  /** The token that it reads after each sentence. */
  public int end() {
    return end;
  }

  /** What copies from this encoder's input, if the model copies. */
  @Nullable Pointer pointer() {
    return pointer;
  }

  /** Returns [rows, {@link Memory#width}]. */
  public Tensor apply(Tape tape, Tokens tokens) {
    Tensor states = stack.apply(tape, Decoding.of(tokens));
    tape.section(name + ".kv");
    Tensor all = keysAndValues.apply(states);
    Tensor ofLayers = keyNorms.isEmpty() ? all : withNormalizedKeys(all);
    if (pointer == null) {
      return ofLayers;
    }
    tape.section(name + ".trail");
    List<Tensor> toCopy = pointer.keysAndValues(states, tokens);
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

  Stack stack() {
    return stack;
  }
}
