package trellis.nmt.checkpoint;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import trellis.engine.Adapters;
import trellis.engine.HostTensor;
import trellis.kernels.TensorSource;
import trellis.nmt.model.TrainedParts;
import trellis.runs.Checksums;

/** A run's frozen weights, with its adapters added in as they are read. */
public record MergedWeights(StoredWeights base, StoredWeights adapters, TrainedParts.Lora lora)
    implements Weights {
  @Override
  public void use(Consumer<Map<String, ? extends TensorSource>> work) {
    Map<String, HostTensor> small = adapters.tensors();
    base.use(
        frozen -> {
          Map<String, TensorSource> all = new HashMap<>(frozen);
          all.replaceAll(
              (name, weights) -> {
                String layer = name.substring(0, name.lastIndexOf('.') + 1);
                HostTensor a = small.get(layer + Adapters.A);
                HostTensor b = small.get(layer + Adapters.B);
                return name.endsWith(".weight") && a != null && b != null
                    ? Adapters.merged(weights, a, b, lora.alphaOrDefault())
                    : weights;
              });
          work.accept(all);
        });
  }

  @Override
  public boolean areFinished() {
    return adapters.areFinished();
  }

  @Override
  public String checksum() {
    return Checksums.of((base.checksum() + adapters.checksum()).getBytes(StandardCharsets.UTF_8));
  }

  @Override
  public String toString() {
    return adapters.toString();
  }
}
