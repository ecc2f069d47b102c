package trellis.bench.models;

import java.util.Collections;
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
  private final Transformer model;
  private final List<Example> batch;

  DryTraining(ModelCase workload, Device device, float consistency) {
    this(
        new Transformer(device, workload.shape(), workload.vocabulary(), workload.hasTemplates()),
        workload.randomExamples(workload.sentences()),
        consistency);
  }

  /** On eight windows of 1,024 tokens, as {@code train:8} and {@code lora:8} are. */
  static DryTraining ofText(Transformer model) {
    return new DryTraining(model, Collections.nCopies(8, Example.ofText(new int[1025], 1)), 0);
  }

  private DryTraining(Transformer model, List<Example> batch, float consistency) {
    this.model = model;
    this.batch = batch;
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
    Objective fullest = Objective.fullest(model);
    updater.update(() -> batch, fullest, 1, _ -> 0);
    updater.update(
        () -> batch, model.takesTemplates() ? Objective.TRANSLATION : fullest, 1, _ -> 0);
    updater.validate(Examples.of(batch.size(), (i, _) -> batch.get(i), 0), fullest);
  }
}
