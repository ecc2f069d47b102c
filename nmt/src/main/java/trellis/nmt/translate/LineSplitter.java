package trellis.nmt.translate;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.nmt.checkpoint.TextCodec;
import trellis.text.subword.Vocabulary;

/**
 * Cuts a line that is longer than any in training, where a model would drop words. It cuts at every
 * sentence's end, and what is still too long after a comma, or else after a word.
 */
record LineSplitter(TextCodec codec, int limit) {
  private static final String SENTENCE_ENDS = ".!?。！？";
  private static final String PAUSES = ",;:，；：、";

  List<int[]> split(List<String> tokens) {
    Vocabulary vocabulary = codec.vocabulary();
    int[] whole = vocabulary.encode(tokens);
    if (whole.length <= limit) {
      return whole.length == 0 ? List.of() : List.of(whole);
    }
    List<int[]> parts = new ArrayList<>();
    IntArrayList ids = new IntArrayList();
    int start = 0;
    int pause = 0;
    for (int i = 0; i < tokens.size(); i++) {
      int wordStart = ids.size();
      vocabulary.encode(tokens.get(i), ids);
      while (ids.size() - start > limit) {
        int cut = pause > start + limit / 4 ? pause : wordStart > start ? wordStart : start + limit;
        parts.add(Arrays.copyOfRange(whole, start, cut));
        start = cut;
      }
      if (i == tokens.size() - 1
          || (isOneOf(SENTENCE_ENDS, tokens.get(i))
              && !isOneOf(SENTENCE_ENDS, tokens.get(i + 1)))) {
        parts.add(Arrays.copyOfRange(whole, start, ids.size()));
        start = ids.size();
      } else if (isOneOf(PAUSES, tokens.get(i))) {
        pause = ids.size();
      }
    }
    return parts;
  }

  private boolean isOneOf(String marks, String token) {
    return codec.tokenizer().surface(token).chars().allMatch(c -> marks.indexOf(c) >= 0);
  }
}
