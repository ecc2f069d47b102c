package trellis.nmt.checkpoint;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.layers.AttentionHeads;
import trellis.kernels.Device;
import trellis.kernels.TensorSource;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.TrainedParts;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.ModelShape;
import trellis.runs.RunException;

/** Builds the models of one run, which share a device, a shape and a vocabulary. */
public record Models(
    Device device, ModelShape shape, int symbols, @Nullable AttentionChoice attention) {
  /** A model with no weights yet. */
  public Transformer create(boolean templates) {
    return create(templates, TrainedParts.ALL);
  }

  public Transformer create(boolean templates, TrainedParts trained) {
    AttentionSites sites =
        attention == null ? AttentionSites.all(device.attention()) : attention.on(device, shape);
    return new Transformer(device, shape, symbols, templates, sites, trained);
  }

  /** A model with stored weights, which cannot be trained. */
  public Transformer load(Weights stored, boolean templates) {
    return fill(create(templates), stored);
  }

  /** The same, with other kernels for its attention. */
  public Transformer load(Weights stored, boolean templates, AttentionSites sites) {
    return fill(new Transformer(device, shape, symbols, templates, sites), stored);
  }

  private static Transformer fill(Transformer model, Weights stored) {
    try {
      stored.use(model.parameters()::loadForInference);
      return model;
    } catch (RuntimeException e) {
      model.close();
      throw e instanceof IllegalArgumentException
          ? new RunException(stored + " does not fit the run's settings: " + e.getMessage())
          : e;
    }
  }

  /**
   * Gives a model the stored weights that it shares with an earlier one. What is new to it, such as
   * a template encoder or the embeddings of more labels, is drawn from the seed. So are the
   * parameters of a variant of attention that has another number of them.
   */
  public static void inherit(Transformer model, Weights from, long seed) {
    model.parameters().initialize(seed);
    Map<String, HostTensor> weights = new HashMap<>(model.parameters().snapshot());
    from.use(
        tensors ->
            tensors.forEach(
                (parameter, old) -> {
                  HostTensor fresh = weights.get(parameter);
                  if (fresh == null) {
                    return;
                  }
                  if (parameter.endsWith(AttentionHeads.LEARNED)
                      && old.columns() != fresh.columns()) {
                    return;
                  }
                  if (!isStartOf(old, fresh)) {
                    throw new RunException(
                        "%s does not fit the run's settings: %s is %d by %d, and not %d by %d"
                            .formatted(
                                from,
                                parameter,
                                old.rows(),
                                old.columns(),
                                fresh.rows(),
                                fresh.columns()));
                  }
                  old.read(0, old.rows() * old.columns(), fresh.values());
                }));
    model.parameters().load(weights);
  }

  /** More labels add rows to a table, and values to a vector. */
  private static boolean isStartOf(TensorSource old, HostTensor fresh) {
    return fresh.rows() == 1
        ? old.rows() == 1 && old.columns() <= fresh.columns()
        : old.rows() <= fresh.rows() && old.columns() == fresh.columns();
  }
}
