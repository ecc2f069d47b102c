package trellis.text.subword;

import java.util.List;

/**
 * The ids that frame a model's sentences.
 *
 * @param start what a decoder that has an encoder starts from. A language model starts from its
 *     prompt, which holds its begin token if it has one
 * @param ends any of these ends an output. Training writes the first, and an encoder reads it after
 *     each source
 * @param pad what fills a batch in other toolkits; {@link #NONE} if the model names none
 */
public record SpecialIds(int start, List<Integer> ends, int pad) {
  public static final int NONE = -1;

  /** Those of the vocabularies that Trellis learns. */
  public static final SpecialIds OWN =
      new SpecialIds(Vocabulary.BOS, List.of(Vocabulary.EOS), Vocabulary.PAD);

  public SpecialIds {
    ends = ends.stream().distinct().toList();
    if (ends.isEmpty()) {
      throw new IllegalArgumentException("a model needs an end token");
    }
  }

  /** The usual end. */
  public int end() {
    return ends.getFirst();
  }
}
