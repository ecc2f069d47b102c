package trellis.nmt.search;

import java.util.ArrayList;
import java.util.List;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.PackedSide;
import trellis.nmt.data.Staging;
import trellis.nmt.model.Encoder;

/** Sentences laid end to end in an encoder's memory, and encoded a bounded number at a time. */
final class Chunks {
  private final List<int[]> sentences;
  private final int[] starts;
  private final int chunkRows;
  private int longest = 1;

  Chunks(List<int[]> sentences, int chunkRows) {
    this.sentences = new ArrayList<>(sentences);
    this.chunkRows = chunkRows;
    starts = new int[sentences.size() + 1];
    for (int i = 0; i < sentences.size(); i++) {
      starts[i + 1] = starts[i] + sentences.get(i).length + 1;
      longest = Math.max(longest, sentences.get(i).length + 1);
    }
  }

  /** The staging that a chunk needs, at most. */
  static int stagingLength(int chunkRows) {
    return PackedSide.length(chunkRows, new Capacity.Side(chunkRows, 0));
  }

  /** A sentence's first row; or, one past the last sentence, the number of rows. */
  int start(int sentence) {
    return starts[sentence];
  }

  int rows() {
    return starts[sentences.size()];
  }

  int longest() {
    return longest;
  }

  void encode(Encoder encoder, Matrix memory, Workspace workspace, Staging staging) {
    for (int first = 0, end = 0; first < sentences.size(); first = end) {
      while (end < sentences.size() && starts[end + 1] - starts[first] <= chunkRows) {
        end++;
      }
      int rows = starts[end] - starts[first];
      // A GPU plans each new shape of product, so it is given few shapes.
      int unit =
          workspace.device().isAsynchronous() ? Math.max(16, Integer.highestOneBit(rows) / 8) : 1;
      staging.reset();
      var side =
          new PackedSide(
              staging, end - first, new Capacity.Side(Math.ceilDiv(rows, unit) * unit, longest));
      side.packEnded(sentences.subList(first, end));
      staging.upload();
      try (Tape tape = Tape.inference(workspace)) {
        Matrix encoded = encoder.apply(tape, side.tokens()).value();
        tape.device()
            .run(new Elementwise.Copy(encoded.rows(0, rows), memory.rows(starts[first], rows)));
      }
    }
  }
}
