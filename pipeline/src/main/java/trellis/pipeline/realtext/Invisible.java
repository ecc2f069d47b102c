package trellis.pipeline.realtext;

import java.util.regex.Pattern;
import trellis.text.Segment;
import trellis.text.Span;

/** Characters that only guide layout, and that make a known word an unknown one. */
final class Invisible {
  private static final String LAYOUT =
      "[\\u00AD\\u034F\\u061C\\u200B\\u200E\\u200F\\u202A-\\u202E\\u2060-\\u2069\\uFEFF]";

  /** What a joiner can change: an emoji, or a letter of a script whose letters connect. */
  private static final String JOINING =
      // Only a literal above U+FFFF makes Java look behind by code points.
      "[😀\\p{IsExtended_Pictographic}\\p{IsEmoji_Modifier}\\uFE0F\\u0600-\\u109F\\u1780-\\u18AF]";

  private static final Pattern ALL =
      Pattern.compile(LAYOUT + "|(?<!" + JOINING + ")[\\u200C\\u200D]");

  private Invisible() {}

  /** What a span holds stays. */
  static Segment strip(Segment segment) {
    String text = segment.text();
    if (strip(text).length() == text.length()) {
      return segment;
    }
    var stripped = new SegmentBuilder(segment);
    int at = 0;
    for (Span span : segment.protectedSpans()) {
      stripped.append(strip(text.substring(at, span.start())));
      stripped.copy(span.start(), span.end());
      at = span.end();
    }
    stripped.append(strip(text.substring(at)));
    return stripped.build();
  }

  static String strip(String text) {
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == 0x34F || (c >= 0xAD && Character.getType(c) == Character.FORMAT)) {
        return ALL.matcher(text).replaceAll("");
      }
    }
    return text;
  }
}
