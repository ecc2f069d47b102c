package trellis.nmt.decoding;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.JobTable.Rows;
import trellis.kernels.Matrix;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.PackedSide;
import trellis.nmt.data.Staging;
import trellis.nmt.model.Encoder;
import trellis.nmt.model.Memory;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.StackShape;

/** Fills encoders' memories, a bounded number of rows at a time. */
final class SentenceEncoder implements AutoCloseable {
  /** A GPU encodes so few rows faster than the host issues the work, so that is captured. */
  private static final int MOST_CAPTURED_ROWS = 128;

  private static final int FEWEST_CHUNK_ROWS = 1024;
  private static final int MOST_CHUNK_ROWS = 16_384;

  /** All that captured work depends on. */
  private record Shape(Encoder encoder, Capacity.Side side, Matrix memory) {}

  private final Device device;
  private final Workspace workspace;
  private final int chunkRows;
  private final Staging staging;
  private final Map<Shape, Device.Replay> captured = new HashMap<>();
  private int memoryVersion;

  SentenceEncoder(Device device, List<Transformer> models) {
    this.device = device;
    workspace = new Workspace(device);
    long ofToken = models.stream().mapToLong(SentenceEncoder::activations).sum();
    long tokens = device.memory().available() / 6 / device.precision().bytes() / ofToken;
    chunkRows =
        device.kind() == Device.Kind.GPU
            ? Math.clamp(Long.highestOneBit(tokens), FEWEST_CHUNK_ROWS, MOST_CHUNK_ROWS)
            : FEWEST_CHUNK_ROWS;
    // A sentence that is longer than a chunk is one by itself.
    int most = padded(Math.max(chunkRows, models.getFirst().shape().maxPositions()));
    staging = new Staging(device, PackedSide.length(most, new Capacity.Side(most, 0)));
  }

  /** About how many elements an encoder holds for one token while it runs. */
  private static long activations(Transformer model) {
    StackShape encoder = Objects.requireNonNull(model.shape().encoder());
    return Memory.width(model.shape())
        + encoder.hidden()
        + (8L + encoder.layers()) * model.shape().width();
  }

  /** How many rows of memory some sentences need. */
  int room(List<int[]> sentences) {
    return isCaptured(sentences) ? padded(rows(sentences)) : rows(sentences);
  }

  /** Each sentence gets an end token. */
  private static int rows(List<int[]> sentences) {
    return sentences.stream().mapToInt(ids -> ids.length + 1).sum();
  }

  private boolean isCaptured(List<int[]> sentences) {
    return device.plansEachShape()
        && sentences.size() == 1
        && rows(sentences) <= MOST_CAPTURED_ROWS;
  }

  /** A GPU plans each new shape of product, so it is given few shapes. */
  private int padded(int rows) {
    int unit = device.plansEachShape() ? Math.max(16, Integer.highestOneBit(rows) / 8) : 1;
    return Math.ceilDiv(rows, unit) * unit;
  }

  /** Writes each sentence to its place in a memory. */
  void encode(List<int[]> sentences, Encoder encoder, Matrix memory, List<Rows> places) {
    if (places.getFirst().start() == 0 && isCaptured(sentences)) {
      int rows = room(sentences);
      var side = new Capacity.Side(rows, rows);
      Tokens tokens = upload(sentences, side, encoder);
      captured
          .computeIfAbsent(
              new Shape(encoder, side, memory),
              _ ->
                  device.captureInference(
                      () -> run(encoder, tokens, memory, List.of(new Rows(0, rows)))))
          .run();
      return;
    }
    int longest = sentences.stream().mapToInt(ids -> ids.length + 1).max().orElse(1);
    for (int first = 0, end = 0; first < sentences.size(); first = end) {
      int rows = 0;
      do {
        rows += sentences.get(end++).length + 1;
      } while (end < sentences.size() && rows + sentences.get(end).length + 1 <= chunkRows);
      var side = new Capacity.Side(padded(rows), longest);
      run(
          encoder,
          upload(sentences.subList(first, end), side, encoder),
          memory,
          places.subList(first, end));
    }
  }

  private Tokens upload(List<int[]> ids, Capacity.Side capacity, Encoder encoder) {
    staging.reset();
    var side = new PackedSide(staging, ids.size(), capacity);
    side.packEnded(ids, encoder.end());
    staging.upload();
    return side.tokens();
  }

  private void run(Encoder encoder, Tokens tokens, Matrix memory, List<Rows> places) {
    try (Tape tape = Tape.inference(workspace)) {
      Matrix states = encoder.apply(tape, tokens).value();
      for (int first = 0, end = 1, from = 0; first < places.size(); first = end++) {
        while (end < places.size() && places.get(end).start() == places.get(end - 1).end()) {
          end++;
        }
        int start = places.get(first).start();
        int rows = places.get(end - 1).end() - start;
        device.run(new Elementwise.Copy(states.rows(from, rows), memory.rows(start, rows)));
        from += rows;
      }
    }
  }

  /** Drops what was captured if a memory has moved since. */
  void forgetUnless(int version) {
    if (version != memoryVersion) {
      forget();
      memoryVersion = version;
    }
  }

  private void forget() {
    captured.values().forEach(Device.Replay::close);
    captured.clear();
  }

  @Override
  public void close() {
    forget();
    staging.close();
    workspace.close();
  }
}
