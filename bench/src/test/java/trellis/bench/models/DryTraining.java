package trellis.bench.models;

import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;
import trellis.nmt.training.Objective;
import trellis.nmt.training.Schedule;
import trellis.nmt.training.Updater;

/** A case's training on a {@link DryGpu}, with memory pooled as it is outside tests. */
final class DryTraining {
  final Updater updater;
  private final boolean templates;
  private final List<Example> batch;

  DryTraining(ModelCase workload, Device device, float consistency) {
    templates = workload.hasTemplates();
    batch = workload.randomExamples(workload.sentences());
    var model = new Transformer(device, workload.shape(), workload.vocabulary(), templates);
    Capacity capacity = Capacity.of(batch);
    var schedule =
        new Schedule(1, capacity.target().rows(), 2, 1, 1, 0.1f, 0.01f, 0, consistency, 0, 0);
    String pool = System.clearProperty("trellis.pool");
    try {
      updater = new Updater(model, Updater.optimizerFor(model, schedule), schedule, capacity);
    } finally {
      if (pool != null) {
        System.setProperty("trellis.pool", pool);
      }
    }
  }

  /** Captures every kind of pass that a run takes. */
  void captureAll() {
    updater.reserveMemory();
    Objective fullest = templates ? Objective.TEMPLATED_TRANSLATION : Objective.TRANSLATION;
    updater.update(() -> batch, fullest, 1, _ -> 0);
    updater.update(() -> batch, Objective.TRANSLATION, 1, _ -> 0);
    updater.validate(Examples.of(batch.size(), (i, _) -> batch.get(i), 0), fullest);
  }
}
