package trellis.nmt.search;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.PackedSide;
import trellis.nmt.data.Staging;
import trellis.nmt.model.Encoder;
import trellis.nmt.model.Tokens;

/** Fills encoders' memories, a bounded number of rows at a time. */
final class SentenceEncoder implements AutoCloseable {
  /** A GPU encodes so few rows faster than the host issues the work, so that is captured. */
  private static final int MOST_CAPTURED_ROWS = 128;

  /** All that captured work depends on, while no memory moves. */
  private record Shape(Encoder encoder, Capacity.Side side) {}

  private final Device device;
  private final Workspace workspace;
  private final int chunkRows;
  private final Staging staging;
  private final Map<Shape, Device.Replay> captured = new HashMap<>();

  SentenceEncoder(Workspace workspace, int chunkRows) {
    device = workspace.device();
    this.workspace = workspace;
    this.chunkRows = chunkRows;
    staging = new Staging(device, PackedSide.length(chunkRows, new Capacity.Side(chunkRows, 0)));
  }

  /** How many rows of memory some sentences need. */
  int room(Sentences sentences) {
    return isCaptured(sentences) ? padded(sentences.rows()) : sentences.rows();
  }

  private boolean isCaptured(Sentences sentences) {
    return device.plansEachShape()
        && sentences.ids().size() == 1
        && sentences.rows() <= MOST_CAPTURED_ROWS;
  }

  /** A GPU plans each new shape of product, so it is given few shapes. */
  private int padded(int rows) {
    int unit = device.plansEachShape() ? Math.max(16, Integer.highestOneBit(rows) / 8) : 1;
    return Math.ceilDiv(rows, unit) * unit;
  }

  void encode(Sentences sentences, Encoder encoder, Matrix memory) {
    List<int[]> ids = sentences.ids();
    if (isCaptured(sentences)) {
      int rows = padded(sentences.rows());
      var side = new Capacity.Side(rows, rows);
      Tokens tokens = upload(ids, side, encoder);
      captured
          .computeIfAbsent(
              new Shape(encoder, side),
              _ -> device.captureInference(() -> run(encoder, tokens, memory.rows(0, rows))))
          .run();
      return;
    }
    for (int first = 0, end = 0; first < ids.size(); first = end) {
      int start = sentences.rowsOf(first).start();
      while (end < ids.size() && sentences.rowsOf(end).end() - start <= chunkRows) {
        end++;
      }
      int rows = sentences.rowsOf(end - 1).end() - start;
      var side = new Capacity.Side(padded(rows), sentences.longest());
      run(encoder, upload(ids.subList(first, end), side, encoder), memory.rows(start, rows));
    }
  }

  private Tokens upload(List<int[]> ids, Capacity.Side capacity, Encoder encoder) {
    staging.reset();
    var side = new PackedSide(staging, ids.size(), capacity);
    side.packEnded(ids, encoder.end());
    staging.upload();
    return side.tokens();
  }

  private void run(Encoder encoder, Tokens tokens, Matrix to) {
    try (Tape tape = Tape.inference(workspace)) {
      device.run(new Elementwise.Copy(encoder.apply(tape, tokens).value().rows(0, to.rows()), to));
    }
  }

  /** Drops what was captured, as must be done when a memory moves. */
  void forget() {
    captured.values().forEach(Device.Replay::close);
    captured.clear();
  }

  @Override
  public void close() {
    forget();
    staging.close();
  }
}
