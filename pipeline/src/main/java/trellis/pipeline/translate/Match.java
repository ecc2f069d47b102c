package trellis.pipeline.translate;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.text.Lines;

/**
 * A stored pair whose source is like a sentence.
 *
 * @param similarity one minus their edit distance in words, case aside, over the greater length
 */
public record Match(String source, String target, double similarity) implements Translation.Detail {
  /** The name of the details that hold a result's matches, one for each sentence that has one. */
  public static final String DETAILS = "matches";

  /** The name of those that hold the other stored translations of an exact match's source. */
  public static final String RIVALS = "rivals";

  /** The matches behind a result, in the order of its sentences. */
  public static List<Match> allBehind(Translation result) {
    return result.details().getOrDefault(DETAILS, List.of()).stream()
        .map(Match.class::cast)
        .toList();
  }

  /** The first of them. */
  public static @Nullable Match behind(Translation result) {
    return allBehind(result).stream().findFirst().orElse(null);
  }

  /** Whether a result is the stored translation of its whole source, and no model had a part. */
  public static boolean isExact(Translation result) {
    Match match = behind(result);
    return match != null
        && result.isStored()
        && Lines.words(result.text()).equals(Lines.words(match.target));
  }

  /** Nobody asked for it, so text output leaves it out. */
  @Override
  public String line() {
    return "";
  }

  @Override
  public Map<String, Object> fields() {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("source", source);
    fields.put("target", target);
    fields.put("similarity", Math.round(similarity * 1e4) / 1e4);
    return fields;
  }
}
