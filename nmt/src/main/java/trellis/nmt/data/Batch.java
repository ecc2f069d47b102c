package trellis.nmt.data;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import trellis.kernels.Matrix;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;
import trellis.text.subword.SpecialIds;

/** A batch's fixed place on the device. Captured work reads whatever was last loaded into it. */
public final class Batch implements AutoCloseable {
  private final SpecialIds ids;
  private final boolean twinned;
  private final Staging staging;
  private final PackedSide source;
  private final PackedSide template;
  private final PackedSide target;
  private final Matrix expected;
  private final Matrix twins;
  private final Matrix dropoutKey;

  /** A {@code twinned} batch holds every example twice, and so is twice the capacity's size. */
  public Batch(Transformer model, Capacity capacity, boolean twinned) {
    ids = model.shape().ids();
    model.reserve(capacity.target().longest());
    this.twinned = twinned;
    Capacity room = capacity.times(twinned ? 2 : 1);
    int count = room.sentences();
    int rows = room.target().rows();
    staging =
        new Staging(
            model.device(),
            PackedSide.length(count, room.source())
                + PackedSide.length(count, room.template())
                + PackedSide.length(count, room.target())
                + 2 * rows
                + 2);
    source = new PackedSide(staging, count, room.source());
    template = new PackedSide(staging, count, room.template());
    target = new PackedSide(staging, count, room.target());
    expected = staging.reserve(rows);
    dropoutKey = staging.reserve(2);
    twins = staging.reserve(twinned ? rows : 0);
  }

  /** Sends examples to the device without waiting for it, and returns how many rows are scored. */
  public int load(List<Example> examples, long dropoutSeed) {
    source.packEnded(side(examples, Example::source), ids.end());
    template.packEnded(side(examples, Example::template), ids.end());
    List<int[]> targets = side(examples, Example::target);
    var whole = new Example.Frame(ids.start(), ids.end(), 0);
    List<Example.Frame> frames =
        side(examples, example -> Objects.requireNonNullElse(example.frame(), whole));
    target.packBegun(targets, i -> frames.get(i).before());
    int rows = 0;
    int given = 0;
    for (int i = 0; i < targets.size(); i++) {
      Example.Frame frame = frames.get(i);
      staging.set(expected, rows, targets.get(i));
      for (int row = rows; row < rows + frame.given(); row++) {
        staging.set(expected, row, -1);
      }
      given += frame.given();
      rows += targets.get(i).length;
      staging.set(expected, rows++, frame.after());
    }
    staging.fill(expected, rows, -1);
    for (int row = 0; twinned && row < rows; row++) {
      staging.set(twins, row, (row + rows / 2) % rows);
    }
    staging.set(dropoutKey, 0, new int[] {(int) dropoutSeed, (int) (dropoutSeed >>> 32)});
    staging.upload();
    return rows - given;
  }

  private <T> List<T> side(List<Example> examples, Function<Example, T> pick) {
    List<T> sentences = new ArrayList<>();
    for (int copy = twinned ? 2 : 1; copy > 0; copy--) {
      examples.forEach(example -> sentences.add(pick.apply(example)));
    }
    return sentences;
  }

  public Tokens source() {
    return source.tokens();
  }

  public Tokens template() {
    return template.tokens();
  }

  /** The decoder's input. */
  public Tokens target() {
    return target.tokens();
  }

  /** The token that should follow each row of the target. */
  public Matrix expected() {
    return expected;
  }

  /** For each row of a twinned batch's target, the other row with the same token. */
  public Matrix twins() {
    return twins;
  }

  public Matrix dropoutKey() {
    return dropoutKey;
  }

  @Override
  public void close() {
    staging.close();
  }
}
