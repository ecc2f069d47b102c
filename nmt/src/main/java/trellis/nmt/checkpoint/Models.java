package trellis.nmt.checkpoint;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.Device;
import trellis.nmt.model.ModelShape;
import trellis.nmt.model.Transformer;
import trellis.runs.RunException;

/** Builds the models of one run, which share a device, a shape and a vocabulary. */
public record Models(
    Device device, ModelShape shape, int symbols, @Nullable AttentionChoice attention) {
  /** A model with no weights yet. */
  public Transformer create(boolean templates) {
    return attention == null
        ? new Transformer(device, shape, symbols, templates)
        : new Transformer(device, shape, symbols, templates, attention.on(device, shape));
  }

  /** A model with a run's stored weights, which cannot be trained. */
  public Transformer load(StoredWeights stored, boolean templates) {
    try (Safetensors.Mapped weights = stored.read(Safetensors::open)) {
      Transformer model = create(templates);
      try {
        model.parameters().loadForInference(weights.tensors());
        return model;
      } catch (IllegalArgumentException mismatch) {
        model.close();
        throw new RunException(
            stored + " does not fit the run's settings: " + mismatch.getMessage());
      }
    }
  }

  /**
   * Gives a model the stored weights that it shares with an earlier one. What is new to it, such as
   * a template encoder or the embeddings of more labels, is drawn from the seed.
   */
  public static void inherit(Transformer model, StoredWeights from, long seed) {
    model.parameters().initialize(seed);
    Map<String, HostTensor> weights = new HashMap<>(model.parameters().snapshot());
    from.tensors()
        .forEach(
            (parameter, old) -> {
              HostTensor fresh = weights.get(parameter);
              if (fresh != null) {
                System.arraycopy(old.values(), 0, fresh.values(), 0, old.values().length);
              }
            });
    model.parameters().load(weights);
  }
}
