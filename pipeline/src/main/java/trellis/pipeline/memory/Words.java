package trellis.pipeline.memory;

import java.util.List;
import java.util.Locale;
import trellis.text.Tokenizer;

/** Cuts text into the words that a memory compares: tokens without their case or their spacing. */
public record Words(Tokenizer tokenizer) {
  public List<String> of(String text) {
    return tokenizer.tokenize(text).stream().map(this::ofToken).toList();
  }

  String ofToken(String token) {
    return tokenizer.surface(token).toLowerCase(Locale.ROOT);
  }
}
