package trellis.text.pretrained;

import it.unimi.dsi.fastutil.ints.IntList;

/** Cuts text into the ids of its pieces. Thread-safe. */
interface Segmenter {
  /**
   * Appends the ids of some text.
   *
   * @param first whether nothing stands before it, since some tokenisers give only that a space
   */
  void encode(String text, boolean first, IntList ids);
}
