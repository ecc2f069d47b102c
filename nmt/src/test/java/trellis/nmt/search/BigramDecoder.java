package trellis.nmt.search;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Workspace;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Embedding;
import trellis.kernels.JobTable.Rows;
import trellis.kernels.Matrix;

/** A language model whose logits depend on the last token alone. It checks how it is called. */
final class BigramDecoder implements Decoder {
  static final int CLASSES = 32;
  static final List<Integer> ENDS = List.of(7, 20);

  final AtomicInteger admitted = new AtomicInteger();
  final AtomicInteger inFlight = new AtomicInteger();

  volatile long bytesOfToken = 1;

  /** Runs on the searching thread, before each admission. */
  volatile Runnable beforeAdmission = () -> {};

  private final Device device;
  private final boolean readsIntoSlots;
  private final float[] logits = new float[CLASSES * CLASSES];
  private final Matrix table;

  BigramDecoder(Device device, boolean readsIntoSlots) {
    this.device = device;
    this.readsIntoSlots = readsIntoSlots;
    var random = new SplittableRandom(3);
    for (int i = 0; i < logits.length; i++) {
      logits[i] = (float) random.nextGaussian();
    }
    table = device.allocate(DataType.F32, CLASSES, CLASSES);
    device.write(table, logits);
  }

  /** The greedy output of a request, by plain loops. */
  int[] greedy(Request request) {
    List<Integer> output = new ArrayList<>();
    int token = request.source()[request.source().length - 1];
    while (output.size() + 1 < request.maxLength()) {
      int row = token * CLASSES;
      token =
          IntStream.range(0, CLASSES)
              .filter(id -> output.size() + 1 >= request.minLength() || !ENDS.contains(id))
              .reduce((a, b) -> logits[row + b] > logits[row + a] ? b : a)
              .orElseThrow();
      if (ENDS.contains(token)) {
        break;
      }
      output.add(token);
    }
    return output.stream().mapToInt(id -> id).toArray();
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public OutputTokens tokens() {
    return OutputTokens.endingWith(CLASSES, ENDS);
  }

  @Override
  public int logitColumns() {
    return CLASSES;
  }

  @Override
  public long bytes(Shape shape) {
    return bytesOfToken * shape.rows() * shape.maxLength();
  }

  @Override
  public boolean readsIntoSlots() {
    return readsIntoSlots;
  }

  @Override
  public DecoderState open(Shape shape, Workspace workspace) {
    Map<Integer, Request> ofSlot = new ConcurrentHashMap<>();
    return new DecoderState() {
      @Override
      public List<Admitted> admit(List<Request> requests, int[] slots) {
        beforeAdmission.run();
        List<Admitted> all = new ArrayList<>();
        for (Request request : requests) {
          int slot = slots[all.size()];
          assertTrue(
              readsIntoSlots ? ofSlot.put(slot, request) == null && slot >= 0 : slot == NO_SLOT,
              Arrays.toString(slots));
          assertTrue(request.maxLength() <= shape.maxLength());
          assertTrue(request.source().length < shape.longestSource());
          all.add(
              new Admitted(
                  slot, request.source()[request.source().length - 1], Rows.NONE, Rows.NONE));
        }
        admitted.addAndGet(all.size());
        inFlight.addAndGet(all.size());
        return all;
      }

      @Override
      public void reserve(int slot, int steps) {
        assertTrue(steps <= ofSlot.get(slot).maxLength());
      }

      @Override
      public void step(Tape tape, Beams.State beams, Matrix out) {
        device.run(
            new Embedding.Forward(table, beams.tokens(), 1, null, beams.positions(), null, out));
      }

      @Override
      public int version() {
        return 0;
      }

      @Override
      public void release(Admitted request) {
        assertTrue(!readsIntoSlots || ofSlot.remove(request.slot()) != null);
        inFlight.decrementAndGet();
      }

      @Override
      public void close() {}
    };
  }
}
