package trellis.nmt.pipeline;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.Device;
import trellis.nmt.model.ModelShape;
import trellis.nmt.model.Transformer;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/** Builds the models of one run, which share a device, a shape and a vocabulary. */
record Models(Device device, ModelShape shape, int symbols, @Nullable AttentionChoice attention) {
  /** A model with no weights yet. */
  Transformer create(boolean templates) {
    return attention == null
        ? new Transformer(device, shape, symbols, templates)
        : new Transformer(device, shape, symbols, templates, attention.on(device, shape));
  }

  /** A model with a run's stored weights, which cannot be trained. */
  Transformer load(RunFolder run, String name, boolean templates) {
    try (Safetensors.Mapped weights = run.read(name, Safetensors::open)) {
      Transformer model = create(templates);
      try {
        model.parameters().loadForInference(weights.tensors());
        return model;
      } catch (IllegalArgumentException mismatch) {
        model.close();
        throw new RunException(
            run.path().resolve(name)
                + " does not fit the run's settings: "
                + mismatch.getMessage());
      }
    }
  }

  /**
   * Gives a model the stored weights that it shares with an earlier one. What is new to it, such as
   * a template encoder or the embeddings of more labels, is drawn from the seed.
   */
  static void inherit(Transformer model, RunFolder from, String name, long seed) {
    model.parameters().initialize(seed);
    Map<String, HostTensor> weights = new HashMap<>(model.parameters().snapshot());
    from.read(name, Safetensors::read)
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
