package trellis.documents;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The fields of a catalogue's first entry, a line each. */
record PoHeader(String text) {
  static final Pattern DECLARATION =
      Pattern.compile("Content-Type:[^\"\\n]*?charset=(?!CHARSET)([\\w.:-]+)");

  String get(String field) {
    Matcher line = line(field);
    return line.find() ? line.group(1).strip() : "";
  }

  PoHeader with(String field, String value) {
    if (get(field).equalsIgnoreCase(value)) {
      return this;
    }
    Matcher line = line(field);
    String set = field + ": " + value;
    return new PoHeader(
        line.find()
            ? line.replaceFirst(Matcher.quoteReplacement(set))
            : text + (text.isEmpty() || text.endsWith("\n") ? "" : "\n") + set + "\n");
  }

  /** A template has none, or has {@code nplurals=INTEGER; plural=EXPRESSION;}. */
  Optional<PluralForms> pluralForms() {
    return PluralForms.parse(get("Plural-Forms"));
  }

  private Matcher line(String field) {
    return Pattern.compile("(?imd)^" + field + ":(.*)").matcher(text);
  }
}
