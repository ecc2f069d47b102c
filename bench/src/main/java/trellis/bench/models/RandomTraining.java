package trellis.bench.models;

import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;
import trellis.nmt.training.Objective;
import trellis.nmt.training.Schedule;
import trellis.nmt.training.UpdateProfile;
import trellis.nmt.training.Updater;

/** Trains a case's model on random sentences. Its memory lives as long as the device. */
final class RandomTraining {
  private static final int BATCHES = 8;
  private static final float RATE = 1e-4f;

  private final Transformer model;
  private final Updater updater;
  private final Batcher batcher;

  RandomTraining(ModelCase workload, Device device) {
    this(workload, workload.randomModel(device));
  }

  RandomTraining(ModelCase workload, Transformer model) {
    this(model, workload.randomExamples(BATCHES * workload.sentences()), workload.sentences());
  }

  RandomTraining(Transformer model, List<Example> examples, int ofBatch) {
    Capacity capacity = Capacity.of(examples.subList(0, ofBatch));
    Schedule schedule =
        new Schedule(1, capacity.target().rows(), 1, RATE, 1, 0.1f, 0.01f, 0, 0, 0, 0);
    this.model = model;
    updater = new Updater(model, Updater.optimizerFor(model, schedule), schedule, capacity);
    batcher =
        Batcher.shuffled(
            Examples.of(examples.size(), (i, _) -> examples.get(i), 0), capacity, 1, 0);
  }

  void update() {
    updater.update(batcher::next, Objective.fullest(model), RATE, _ -> batcher.position());
  }

  UpdateProfile profile() {
    return updater.profile(batcher::next, Objective.fullest(model), RATE);
  }

  long parameters() {
    return model.parameters().count();
  }
}
