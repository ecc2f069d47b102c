package trellis.nmt.translate;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.nmt.checkpoint.TextCodec;

/**
 * Cuts a line that is longer than any in training, where a model would drop words. It cuts at every
 * sentence's end, and what is still too long after a comma, or else after a word.
 */
record LineSplitter(TextCodec codec, int limit) {
  private static final String SENTENCE_ENDS = ".!?。！？";
  private static final String PAUSES = ",;:，；：、";

  /** Each part stands in the line's own prompt. */
  List<TextCodec.Source> split(TextCodec.Source line) {
    return split(line.pieces()).stream()
        .map(part -> new TextCodec.Source(line.lead(), part, line.tail()))
        .toList();
  }

  private List<int[]> split(int[] whole) {
    if (whole.length <= limit) {
      return whole.length == 0 ? List.of() : List.of(whole);
    }
    List<int[]> tokens = codec.vocabulary().words(whole);
    List<int[]> parts = new ArrayList<>();
    int start = 0;
    int pause = 0;
    int end = 0;
    for (int i = 0; i < tokens.size(); i++) {
      int wordStart = end;
      end += tokens.get(i).length;
      while (end - start > limit) {
        int cut = pause > start + limit / 4 ? pause : wordStart > start ? wordStart : start + limit;
        parts.add(Arrays.copyOfRange(whole, start, cut));
        start = cut;
      }
      if (i == tokens.size() - 1
          || (isOneOf(SENTENCE_ENDS, tokens.get(i))
              && !isOneOf(SENTENCE_ENDS, tokens.get(i + 1)))) {
        parts.add(Arrays.copyOfRange(whole, start, end));
        start = end;
      } else if (isOneOf(PAUSES, tokens.get(i))) {
        pause = end;
      }
    }
    return parts;
  }

  private boolean isOneOf(String marks, int[] token) {
    String text = codec.spelled(token);
    return !text.isEmpty() && text.chars().allMatch(c -> marks.indexOf(c) >= 0);
  }
}
