package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import trellis.pipeline.stretches.Escapes;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Lines;
import trellis.text.Segment;

/** A line with its stretches and terms marked, and its escaped letters decoded. */
record SourceLine(Marked text, LineContext context) {
  static SourceLine read(Treatment treatment, Segment segment, boolean decodes) {
    String line = segment.text();
    List<Stretch> found = new ArrayList<>();
    boolean formatted = false;
    for (Stretch stretch : treatment.scan(segment)) {
      formatted |= stretch.kind() == Kind.PLACEHOLDER || stretch.isOrdered();
      if (stretch.kind() == Kind.NUMBER) {
        found.add(treatment.respelling.of(stretch, line));
      } else if (stretch.kind() != Kind.CHARACTER) {
        found.add(stretch);
      } else if (decodes && !treatment.unseen().readsEscapes()) {
        found.add(stretch.becoming(Objects.requireNonNull(Escapes.decode(stretch.text()))));
      }
    }
    List<Stretch> all =
        treatment.glossary.with(segment.terms()).addTerms(line, found, /* overAny= */ false);
    Map<String, String> escapes = new HashMap<>();
    List<Marked> parts = new ArrayList<>();
    int at = 0;
    for (Stretch stretch : all) {
      parts.add(Marked.plain(Lines.normalize(line.substring(at, stretch.start()))));
      if (stretch.kind() == Kind.CHARACTER) {
        escapes.putIfAbsent(stretch.output(), stretch.text());
        parts.add(Marked.plain(stretch.output()));
      } else {
        parts.add(Marked.of(stretch));
      }
      at = stretch.end();
    }
    parts.add(Marked.plain(Lines.normalize(line.substring(at))));
    return new SourceLine(
        Marked.join(parts), new LineContext(Tags.closedIn(line), formatted, escapes));
  }
}
