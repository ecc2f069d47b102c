package trellis.nmt.data;

import java.util.List;
import java.util.function.IntUnaryOperator;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.nmt.model.Tokens;

/** One side of a batch: sentences end to end, and then filler. */
public final class PackedSide {
  private final Staging staging;
  private final Matrix offsets;
  private final Tokens tokens;

  public PackedSide(Staging staging, int sentences, Capacity.Side side) {
    this.staging = staging;
    offsets = staging.reserve(sentences + 1);
    tokens =
        new Tokens(
            staging.reserve(side.rows()),
            staging.reserve(side.rows()),
            Sequences.packed(offsets, side.longest()));
  }

  /** How much staging a side takes. */
  public static int length(int sentences, Capacity.Side side) {
    return sentences + 1 + 2 * side.rows();
  }

  public Tokens tokens() {
    return tokens;
  }

  /** Stages an encoder's input, where each sentence has the end token after it. */
  public void packEnded(List<int[]> sentences, int end) {
    pack(sentences, false, _ -> end);
  }

  /** Stages the decoder's input, where each sentence has its begin token before it. */
  void packBegun(List<int[]> sentences, IntUnaryOperator begin) {
    pack(sentences, true, begin);
  }

  private void pack(List<int[]> sentences, boolean begun, IntUnaryOperator marks) {
    int row = 0;
    int count = 0;
    for (int[] sentence : sentences) {
      if (count == tokens.sentences().count()
          || sentence.length
              >= Math.min(tokens.sentences().maxLength(), tokens.ids().columns() - row)) {
        throw new IllegalArgumentException("these sentences exceed the batch's capacity");
      }
      int mark = marks.applyAsInt(count);
      staging.set(offsets, count++, row);
      staging.set(tokens.ids(), begun ? row + 1 : row, sentence);
      staging.set(tokens.ids(), begun ? row : row + sentence.length, mark);
      for (int position = 0; position <= sentence.length; position++) {
        staging.set(tokens.positions(), row++, position);
      }
    }
    staging.fill(offsets, count, row);
    staging.fill(tokens.ids(), row, -1);
    staging.fill(tokens.positions(), row, -1);
  }
}
