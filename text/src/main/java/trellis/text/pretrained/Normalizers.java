package trellis.text.pretrained;

import com.fasterxml.jackson.databind.JsonNode;
import java.text.Normalizer;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import trellis.text.InputException;

/** Builds the {@code normalizer} of a tokenizer.json. */
final class Normalizers {
  /** NFKC makes 18 characters of one at most. */
  private static final int MOST_GROWTH = 32;

  private Normalizers() {}

  static UnaryOperator<String> of(JsonNode file) {
    List<UnaryOperator<String>> steps =
        Declared.steps(file, "normalizer", "normalizers").stream().map(Normalizers::step).toList();
    return text -> {
      String normal = text;
      for (UnaryOperator<String> step : steps) {
        normal = step.apply(normal);
        requireModestGrowth(text, normal);
      }
      return normal;
    };
  }

  /** A few steps that each multiply a text would otherwise fill the memory. */
  static void requireModestGrowth(String text, CharSequence normal) {
    if (normal.length() > MOST_GROWTH * (text.length() + 8L)) {
      throw new InputException(
          "the tokeniser's normaliser makes this text over " + MOST_GROWTH + " times as long");
    }
  }

  private static UnaryOperator<String> step(Declared step) {
    return switch (step.type()) {
      case "NFC", "NFD", "NFKC", "NFKD" -> {
        Normalizer.Form form = Normalizer.Form.valueOf(step.type());
        yield text -> Normalizer.normalize(text, form);
      }
      // The library lowers each character alone, so a final sigma is not told apart.
      case "Lowercase" -> text -> text.replace('Σ', 'σ').toLowerCase(Locale.ROOT);
      case "StripAccents" -> replacing(TextPattern.builtIn("\\p{M}"), "");
      case "Strip" -> stripping(step.flag("strip_left", true), step.flag("strip_right", true));
      case "Replace" -> replacing(step.pattern(), step.text("content"));
      case "Prepend" -> {
        String start = step.text("prepend");
        yield text -> text.isEmpty() ? text : start + text;
      }
      case "Precompiled" -> {
        String compiled = step.fields().path("precompiled_charsmap").asText("");
        yield new CharacterMap(Base64.getDecoder().decode(compiled))::replaceByGraphemes;
      }
      default -> throw step.notImplemented();
    };
  }

  private static UnaryOperator<String> replacing(TextPattern pattern, String content) {
    return text -> pattern.replace(text, content);
  }

  private static UnaryOperator<String> stripping(boolean left, boolean right) {
    return text -> {
      int start = left ? afterSpaces(text, 0) : 0;
      return text.substring(
          start, right ? beforeSpaces(text, start, text.length()) : text.length());
    };
  }

  /** The end of the white space that starts at an index. */
  static int afterSpaces(String text, int start) {
    int at = start;
    while (at < text.length() && isSpace(text.charAt(at))) {
      at++;
    }
    return at;
  }

  /** The start, from {@code least} on, of the white space that ends at an index. */
  static int beforeSpaces(String text, int least, int end) {
    int at = end;
    while (at > least && isSpace(text.charAt(at - 1))) {
      at--;
    }
    return at;
  }

  /** Unicode's White_Space. */
  private static boolean isSpace(char c) {
    return Character.isSpaceChar(c) || (c >= '\t' && c <= '\r') || c == 0x85;
  }
}
