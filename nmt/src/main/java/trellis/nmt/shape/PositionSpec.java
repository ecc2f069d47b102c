package trellis.nmt.shape;

import java.util.Arrays;
import java.util.List;
import trellis.engine.HostTensor;
import trellis.engine.layers.EmbeddingTable;

/** How a token's position reaches a stack. */
public sealed interface PositionSpec {
  /**
   * Fixed waves that are added to the embeddings.
   *
   * @param fairseq whether positions count from 2, and the last frequency is 1/10,000
   */
  record Sinusoids(boolean fairseq) implements PositionSpec {
    /** Where fairseq's models have their first position. */
    public static final int FAIRSEQ_OFFSET = 2;

    /** [positions, width]. */
    public HostTensor table(int positions, int width) {
      if (!fairseq) {
        return EmbeddingTable.sinusoids(positions, width, width / 2);
      }
      float[] all =
          EmbeddingTable.sinusoids(FAIRSEQ_OFFSET + positions, width, width / 2 - 1).values();
      return new HostTensor(
          positions, width, Arrays.copyOfRange(all, FAIRSEQ_OFFSET * width, all.length));
    }
  }

  /** Nothing, for an attention that brings its own, such as ALiBi. */
  record None() implements PositionSpec {}

  /** A learned table that is added to the embeddings. */
  record Learned() implements PositionSpec {}

  /** RoPE, with its angles for each position, and those of the layers that have a window. */
  record Rope(List<Double> frequencies, List<Double> windowFrequencies) implements PositionSpec {
    public Rope(List<Double> frequencies) {
      this(frequencies, frequencies);
    }
  }

  /** T5's learned bias of a score, for each head and each bucket of distances. */
  record Relative(int buckets, int maxDistance) implements PositionSpec {}
}
