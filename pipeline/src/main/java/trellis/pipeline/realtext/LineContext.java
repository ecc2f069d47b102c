package trellis.pipeline.realtext;

import java.util.Map;
import java.util.Set;
import trellis.pipeline.stretches.Stretch.Kind;

/**
 * What the rest of a line means for one of its sentences.
 *
 * @param tags the names of its paired tags
 * @param formatted whether it has placeholders, so that a stray % or brace would be read as one
 * @param escapes how it writes the characters that it escapes, such as <code>&amp;quot;</code>
 */
record LineContext(Set<String> tags, boolean formatted, Map<String, String> escapes) {
  /** The text of a translation, with its characters written as the line writes them. */
  String write(Marked text) {
    return escapes.isEmpty()
        ? text.output()
        : text.mapText(this::escaped)
            .render(s -> s.kind() == Kind.UNSEEN ? escaped(s.text()) : s.output());
  }

  private String escaped(String text) {
    var written = new StringBuilder();
    text.codePoints()
        .mapToObj(Character::toString)
        .forEach(c -> written.append(escapes.getOrDefault(c, c)));
    return written.toString();
  }
}
