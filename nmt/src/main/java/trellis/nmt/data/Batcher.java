package trellis.nmt.data;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import trellis.engine.ranks.Ranks;

/**
 * Cuts a stream of examples into batches. Nothing is padded, so there is no need to sort by length:
 * each batch is a random sample, and is filled until the next example would not fit.
 */
public final class Batcher {
  private static final int LENGTHS_BYTES = 3 * Integer.BYTES;

  private final Examples examples;
  private final Capacity capacity;
  private final boolean endless;
  private final long seed;
  private int[] order = {};
  private int orderEpoch = -1;
  private long position;

  private Batcher(Examples examples, Capacity capacity, boolean endless, long seed, long position) {
    this.examples = examples;
    this.capacity = capacity;
    this.endless = endless;
    this.seed = seed;
    this.position = position;
  }

  /** Epoch after epoch, each in a new order, from an earlier batcher's {@link #position}. */
  public static Batcher shuffled(Examples examples, Capacity capacity, long seed, long position) {
    return new Batcher(examples, capacity, true, seed, position);
  }

  /** Each example once, in order. Then come empty batches. */
  public static Batcher inOrder(Examples examples, Capacity capacity) {
    return new Batcher(examples, capacity, false, 0, 0);
  }

  /** How many examples have been given out: all of a batcher's state. */
  public long position() {
    return position;
  }

  public List<Example> next() {
    List<Example> batch = new ArrayList<>(capacity.sentences());
    Room room = new Room();
    while (endless || position < examples.size()) {
      Example example = at(position);
      if (!room.takes(
          example.source().length, example.template().length, example.target().length)) {
        break;
      }
      batch.add(example);
      position++;
    }
    return batch;
  }

  /**
   * Cuts the next batch of an endless stream for each rank in turn, and returns this rank's. They
   * pool the examples' lengths, so that a rank's work does not grow with their number.
   */
  public List<Example> next(Ranks ranks) {
    if (ranks.count() == 1) {
      return next();
    }
    int most = capacity.sentences() + 1;
    ByteBuffer measured = ByteBuffer.allocate(most * LENGTHS_BYTES);
    for (int i = 0; i < most; i++) {
      Example example = at(position + (long) ranks.index() * most + i);
      measured.putInt(example.source().length);
      measured.putInt(example.template().length);
      measured.putInt(example.target().length);
    }
    ByteBuffer lengths = ByteBuffer.allocate(ranks.count() * measured.capacity());
    ranks.exchange(measured.array()).forEach(lengths::put);
    long start = position;
    skip(ranks.index(), lengths, start);
    List<Example> mine = next();
    skip(ranks.count() - 1 - ranks.index(), lengths, start);
    return mine;
  }

  private void skip(int batches, ByteBuffer lengths, long start) {
    for (int i = 0; i < batches; i++) {
      Room room = new Room();
      lengths.position((int) (position - start) * LENGTHS_BYTES);
      while (room.takes(lengths.getInt(), lengths.getInt(), lengths.getInt())) {
        position++;
      }
    }
  }

  /** What is left of a batch's capacity. */
  private final class Room {
    int sentences = capacity.sentences();
    int source = capacity.source().rows();
    int template = capacity.template().rows();
    int target = capacity.target().rows();

    boolean takes(int sourceIds, int templateIds, int targetIds) {
      sentences--;
      source -= sourceIds + 1;
      template -= templateIds + 1;
      target -= targetIds + 1;
      return sentences >= 0 && source >= 0 && template >= 0 && target >= 0;
    }
  }

  private Example at(long place) {
    int epoch = (int) (place / examples.size());
    int index = (int) (place % examples.size());
    if (endless && epoch != orderEpoch) {
      order = IntStream.range(0, examples.size()).toArray();
      SplittableRandom random = Seeds.ORDER.at(seed, epoch, 0);
      for (int i = order.length - 1; i > 0; i--) {
        int other = random.nextInt(i + 1);
        int moved = order[other];
        order[other] = order[i];
        order[i] = moved;
      }
      orderEpoch = epoch;
    }
    return examples.get(endless ? order[index] : index, epoch);
  }
}
