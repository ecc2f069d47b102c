package trellis.nmt.training;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Where training stands, beside its weights and moments.
 *
 * @param position how many examples have been used
 * @param recent the updates of the newest checkpoints, oldest first
 * @param best the update of the checkpoint with the least validation loss, or 0
 * @param sinceBest how many validations came after that one
 * @param counters the optimiser's
 * @param tuning the names of the candidates that the GPU ran, which decide their last bits
 */
record TrainingState(
    int update,
    long position,
    List<Integer> recent,
    int best,
    double bestLoss,
    int sinceBest,
    List<Integer> counters,
    Map<String, String> tuning) {
  /** The most checkpoints that are averaged. */
  static final int AVERAGED = 10;

  static final TrainingState START =
      new TrainingState(0, 0, List.of(), 0, 0, 0, List.of(), Map.of());

  TrainingState after(int newUpdate, long newPosition) {
    return new TrainingState(
        newUpdate, newPosition, recent, best, bestLoss, sinceBest, counters, tuning);
  }

  /** With a checkpoint of the present update. */
  TrainingState validated(double loss) {
    List<Integer> newest =
        new ArrayList<>(recent.subList(Math.max(0, recent.size() + 1 - AVERAGED), recent.size()));
    newest.add(update);
    return best == 0 || loss < bestLoss
        ? new TrainingState(update, position, newest, update, loss, 0, counters, tuning)
        : new TrainingState(
            update, position, newest, best, bestLoss, sinceBest + 1, counters, tuning);
  }

  TrainingState withDevice(List<Integer> newCounters, Map<String, String> newTuning) {
    return new TrainingState(
        update, position, recent, best, bestLoss, sinceBest, newCounters, newTuning);
  }

  /** The updates whose checkpoints are still wanted. */
  Set<Integer> checkpoints() {
    Set<Integer> wanted = new TreeSet<>(recent);
    wanted.add(best);
    return wanted;
  }
}
