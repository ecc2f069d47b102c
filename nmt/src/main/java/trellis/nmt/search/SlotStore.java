package trellis.nmt.search;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.Locale;
import trellis.engine.Workspace;
import trellis.kernels.Device;
import trellis.nmt.search.Decoder.Shape;
import trellis.text.InputException;

/** Sizes a decoder's {@link Slots}, opens them, and keeps some empty ones for use again. */
final class SlotStore implements AutoCloseable {
  private static final int MOST_KEPT = 24;

  /** Of the caches of empty slots, apart from the newest. They serve prompts that come again. */
  private static final long MOST_KEPT_BYTES = 128 << 20;

  /**
   * How large a search may grow on a device. A CPU's products gain nothing from more rows than
   * these, and their results would leave its cache.
   *
   * @param sourceRows sources are read so many tokens at a time, if there are as many
   * @param bytes bounds the cache, and also the logits, so that a search fits beside a model in
   *     training
   * @param capacity bounds the caches of all slots together, even of a single request
   */
  record Limits(int rows, int slots, int sourceRows, long bytes, long capacity) {
    static Limits of(Device device) {
      Device.Memory memory = device.memory();
      long share = memory.available() / 6;
      long capacity = memory.available() / 3 * 2;
      // A large model's cache is large too.
      long beside = memory.used() / 2;
      return device.kind() == Device.Kind.GPU
          ? new Limits(2560, 2560, 16_384, Math.min(share, Math.max(beside, 4L << 30)), capacity)
          : new Limits(160, 48, 256, Math.min(share, Math.max(beside, 192L << 20)), capacity);
    }
  }

  private final Decoder decoder;
  private final Device device;
  private final Limits limits;
  private final Workspace workspace;
  private final TokenTables tables;
  private final Deque<Slots> kept = new ArrayDeque<>();
  private long bytesOpen;
  private boolean closed;

  SlotStore(Decoder decoder) {
    this.decoder = decoder;
    device = decoder.device();
    limits = Limits.of(device);
    workspace = new Workspace(device);
    tables = new TokenTables(device, decoder.tokens());
  }

  Decoder decoder() {
    return decoder;
  }

  Limits limits() {
    return limits;
  }

  int mostSlots(int beam) {
    return Math.clamp(limits.rows() / beam, 1, limits.slots());
  }

  /** The most slots that memory allows with a shape's other sizes. */
  int mostSlots(Shape shape) {
    long logits = (long) Float.BYTES * decoder.logitColumns() * shape.beam();
    long ofSlot = Math.max(logits, decoder.bytes(shape.withSlots(1)));
    int most = Math.clamp(limits.bytes() / ofSlot, 1, mostSlots(shape.beam()));
    return device.plansEachShape() ? Integer.highestOneBit(most) : most;
  }

  /** A shape that each of some jobs fits, with the wanted slots or as many as memory allows. */
  Shape shapeFor(Collection<Job> jobs, int beam, long wantedSlots, boolean coarse) {
    int maxLength = 0;
    int source = 0;
    int template = 0;
    for (Job job : jobs) {
      maxLength = Math.max(maxLength, job.request().maxLength());
      source = Math.max(source, job.sourceRows());
      template = Math.max(template, job.templateRows());
    }
    // A GPU captures each shape anew, so it is given few.
    boolean few = coarse || device.plansEachShape();
    var one =
        new Shape(1, beam, rounded(maxLength, few), rounded(source, few), rounded(template, few));
    int slots = Math.clamp(wantedSlots, 1, mostSlots(one));
    if (device.plansEachShape()) {
      slots = powerOfTwo(slots);
    }
    return one.withSlots(slots);
  }

  private static int rounded(int length, boolean few) {
    return few && length > 0 ? Math.max(16, powerOfTwo(length)) : Math.ceilDiv(length, 8) * 8;
  }

  static int powerOfTwo(int atLeast) {
    return Integer.highestOneBit(2 * atLeast - 1);
  }

  /** Refuses a job whose cache could outgrow the memory even if it were alone. */
  void requireRoom(Job job) {
    int steps = job.request().maxLength();
    long bytes =
        decoder.bytes(new Shape(1, job.kind().beam(), steps, job.sourceRows(), job.templateRows()));
    if (bytes > limits.capacity()) {
      throw new InputException(
          String.format(
              Locale.ROOT,
              "%,d tokens and up to %,d more, with a beam of %d, may need %,d MB, and %s has room"
                  + " for %,d; ask for fewer tokens or a narrower beam",
              job.request().source().length,
              steps - 1,
              job.kind().beam(),
              bytes >> 20,
              device.name(),
              limits.capacity() >> 20));
    }
  }

  /** Whether slots of a shape fit beside those that are in use. If not, their jobs must wait. */
  boolean hasRoomFor(Shape shape) {
    long inUse =
        bytesOpen - kept.stream().mapToLong(slots -> decoder.bytes(slots.layout().shape())).sum();
    return inUse == 0 || inUse + decoder.bytes(shape) <= limits.capacity();
  }

  /** Empty slots, which the caller must give back or discard. */
  Slots take(Slots.Layout layout) {
    Slots same =
        kept.stream().filter(slots -> slots.layout().equals(layout)).findFirst().orElse(null);
    kept.remove(same);
    dropLargeCaches();
    if (same != null) {
      return same;
    }
    // Only captured steps are worth much memory.
    long most = limits.bytes() * (device.plansEachShape() ? 2 : 1);
    long bytes = decoder.bytes(layout.shape());
    while (!kept.isEmpty() && (bytesOpen + bytes > most || kept.size() >= MOST_KEPT)) {
      discard(kept.removeFirst());
    }
    var slots = new Slots(layout, decoder, workspace, tables);
    bytesOpen += bytes;
    return slots;
  }

  void giveBack(Slots empty) {
    dropLargeCaches();
    kept.add(empty);
  }

  private void dropLargeCaches() {
    while (kept.stream().mapToLong(Slots::grownBytes).sum() > MOST_KEPT_BYTES) {
      discard(kept.removeFirst());
    }
  }

  void discard(Slots slots) {
    bytesOpen -= decoder.bytes(slots.layout().shape());
    slots.close();
  }

  boolean isClosed() {
    return closed;
  }

  @Override
  public void close() {
    closed = true;
    kept.forEach(Slots::close);
    kept.clear();
    tables.close();
    workspace.close();
    decoder.close();
  }
}
