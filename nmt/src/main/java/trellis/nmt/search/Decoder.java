package trellis.nmt.search;

import trellis.engine.Workspace;
import trellis.kernels.Device;

/** A model as a search sees it: something that gives each hypothesis its next logits. */
public interface Decoder extends AutoCloseable {
  /**
   * What a {@link DecoderState} must have room for. Every request that it is given fits.
   *
   * @param slots how many requests are searched at once. Slot s owns the {@code beam} rows from
   *     {@code s * beam}
   * @param maxLength the most steps of a request
   * @param longestSource more than the ids of any source or prompt
   * @param longestTemplate likewise, or 0 if the requests have no templates
   */
  record Shape(int slots, int beam, int maxLength, int longestSource, int longestTemplate) {
    public int rows() {
      return slots * beam;
    }

    Shape withSlots(int count) {
      return new Shape(count, beam, maxLength, longestSource, longestTemplate);
    }
  }

  Device device();

  OutputTokens tokens();

  /** The columns of its logits, which may be padded beyond {@link OutputTokens#classes}. */
  int logitColumns();

  /** About how much memory a state would take. It decides how many slots a search gets. */
  long bytes(Shape shape);

  /**
   * Whether a request is read into its slot's own memory, as a prompt is. If not, requests are read
   * ahead, and the device gives one a slot as soon as another ends, without asking the host.
   */
  boolean readsIntoSlots();

  /** Whether its states offer {@link DecoderState#stepDrafts}. It must then read into slots. */
  default boolean checksDrafts() {
    return false;
  }

  /** A search may hold several states at a time, which share its workspace and its thread. */
  DecoderState open(Shape shape, Workspace workspace);

  /** Frees what its states shared, but not the model's weights. */
  @Override
  default void close() {}
}
