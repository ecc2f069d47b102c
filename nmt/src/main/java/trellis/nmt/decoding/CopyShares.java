package trellis.nmt.decoding;

import java.util.List;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.nmt.data.Batch;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Transformer;

/** Tells how much of a translation a model copied. */
public final class CopyShares {
  private CopyShares() {}

  /** For each token of the target, what copying adds to its log-probability. */
  public static double[] gains(Transformer model, Example example, boolean withTemplate) {
    try (Workspace workspace = new Workspace(model.device());
        Batch batch = new Batch(model, Capacity.of(List.of(example)), false)) {
      batch.load(List.of(example), 0);
      try (Tape tape = Tape.inference(workspace)) {
        Decoding from =
            model.encode(
                tape,
                batch.source(),
                withTemplate ? batch.template() : null,
                batch.target(),
                _ -> {});
        float[] with = losses(model, model.decode(tape, from), batch);
        float[] without = losses(model, model.decodeWithoutCopying(tape, from), batch);
        return IntStream.range(0, example.target().length)
            .mapToDouble(row -> without[2 * row + 1] - with[2 * row + 1])
            .toArray();
      }
    }
  }

  private static float[] losses(Transformer model, Tensor states, Batch batch) {
    return model.device().readFloats(model.loss(0).apply(states, batch.expected(), null));
  }
}
