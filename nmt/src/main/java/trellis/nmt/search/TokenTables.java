package trellis.nmt.search;

import static trellis.kernels.DataType.I32;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.kernels.Beams;
import trellis.kernels.Device;
import trellis.kernels.Matrix;

/** A model's {@link OutputTokens}, on the device. */
final class TokenTables implements AutoCloseable {
  private final Device device;
  private final OutputTokens tokens;
  private final Matrix repeatable;
  private final Matrix special;
  private boolean marked;

  TokenTables(Device device, OutputTokens tokens) {
    this.device = device;
    this.tokens = tokens;
    repeatable = device.allocate(I32, 1, tokens.classes());
    device.write(repeatable, new int[tokens.classes()]);
    int[] ids =
        Stream.of(tokens.ends(), tokens.excluded(), tokens.barred())
            .flatMap(List::stream)
            .mapToInt(id -> id)
            .toArray();
    special = device.allocate(I32, 1, ids.length);
    device.write(special, ids);
  }

  Beams.Settings settings(Job.Kind kind) {
    return new Beams.Settings(
        kind.beam(),
        tokens.classes(),
        tokens.choiceLimit(),
        tokens.ends().size(),
        tokens.excluded().size(),
        kind.lengthPenalty(),
        kind.draws());
  }

  /** Asks about every token, which a search that allows loops can do without. */
  void markRepeatable() {
    if (!marked) {
      device.write(
          repeatable,
          IntStream.range(0, tokens.classes())
              .map(id -> tokens.repeatable().test(id) ? 1 : 0)
              .toArray());
      marked = true;
    }
  }

  Beams.Queue queue(Matrix jobs, Matrix rules) {
    return new Beams.Queue(jobs, rules, repeatable, special);
  }

  @Override
  public void close() {
    repeatable.buffer().close();
    special.buffer().close();
  }
}
