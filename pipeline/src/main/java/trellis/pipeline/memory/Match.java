package trellis.pipeline.memory;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.TranslationResult;

/**
 * A stored pair whose source is like a sentence.
 *
 * @param similarity one minus their edit distance in words, case aside, over the greater length
 */
public record Match(String source, String target, double similarity)
    implements TranslationResult.Detail {
  /** The name of the details that hold a result's matches, one for each sentence that has one. */
  public static final String DETAILS = "matches";

  /** The first match behind a result. */
  public static @Nullable Match behind(TranslationResult result) {
    return result.details().getOrDefault(DETAILS, List.of()).stream()
        .map(Match.class::cast)
        .findFirst()
        .orElse(null);
  }

  /** The stored translation as the output, which is taken as certain. */
  public TranslationResult asResult() {
    return new TranslationResult(target, 0, 0.0, null, Map.of(DETAILS, List.of(this)));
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
