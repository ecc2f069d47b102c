package trellis.nmt.generation;

import java.util.Arrays;
import java.util.stream.IntStream;
import trellis.engine.Operations;
import trellis.engine.PagedCache;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Transformer;

/**
 * One sequence that a language model has read so far. Reading it in parts gives what reading it
 * whole gives. For one thread.
 */
public final class PromptCache implements AutoCloseable {
  private final Transformer model;
  private final int capacity;
  private final PagedCache cache;
  private final Workspace workspace;
  private int length;

  /** An empty cache for up to so many tokens. Memory is taken as they come. */
  public PromptCache(Transformer model, int capacity) {
    if (!model.shape().isLanguageModel()
        || capacity < 1
        || capacity > model.shape().maxPositions()) {
      throw new IllegalArgumentException(
          "a cache is for a language model, and for 1 to "
              + model.shape().maxPositions()
              + " tokens");
    }
    this.model = model;
    this.capacity = capacity;
    cache = new PagedCache(model.device(), model.cacheShape(), 1, 1, capacity, 0);
    cache.admitUnshared(0, new int[0]);
    workspace = new Workspace(model.device());
  }

  /** How many tokens it has read. */
  public int length() {
    return length;
  }

  /** Reads further tokens, and returns each symbol's logit to follow the last. */
  public float[] read(int... ids) {
    int symbols = model.embedding().symbols();
    if (ids.length == 0
        || ids.length > capacity - length
        || IntStream.of(ids).anyMatch(id -> id < 0 || id >= symbols)) {
      throw new IllegalArgumentException(
          "this cache can read 1 to %d more ids, each below %d"
              .formatted(capacity - length, symbols));
    }
    length += ids.length;
    model.reserve(length);
    cache.extend(0, ids);
    while (true) {
      try (Tape tape = Tape.inference(workspace)) {
        Tensor states =
            model.decode(tape, Decoding.of(cache.nextChunk(Decoding.chunkTokens(model.device()))));
        if (!cache.hasUnread()) {
          Matrix logits = tape.newMatrix(DataType.F32, 1, model.output().columns());
          model
              .output()
              .score(Operations.sliceRows(states, states.rows() - 1, 1), 1, logits, false);
          return Arrays.copyOf(model.device().readFloats(logits), symbols);
        }
      }
    }
  }

  @Override
  public void close() {
    workspace.close();
    cache.close();
  }
}
