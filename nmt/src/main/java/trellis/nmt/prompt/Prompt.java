package trellis.nmt.prompt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.LineReader;

/**
 * A prompt's file, as docs/prompts.md describes it.
 *
 * @param wording what is said of a line that has no examples
 * @param withExamples what is said of one that has
 * @param system a chat model's system message, if it gets one
 * @param answer what a chat model's answer is made to start with, if anything
 */
public record Prompt(
    Form form,
    String wording,
    String withExamples,
    @Nullable String system,
    @Nullable String answer) {
  /** How the wording reaches the model. */
  public enum Form {
    /** As the user's message if the model has a chat template, and otherwise as {@link #PLAIN}. */
    USER,
    /** After the tokeniser's begin token, if it adds one. */
    PLAIN,
    /** With nothing added. */
    BARE
  }

  /** A term with its translation, or a memory's match. */
  public record Example(String source, String target) {}

  private static final int MOST_CHARACTERS = 100_000;
  private static final Pattern HEADING =
      Pattern.compile("(?md)^\\[(user|plain|bare|examples|system|answer)] *(\n|\\z)");
  private static final Pattern FIELD = Pattern.compile("\\{([a-z]+_[a-z]+|text)}");

  /** Lines in a row that each hold a part of an example. */
  private static final Pattern EXAMPLE_LINES =
      Pattern.compile("(?md)(^.*\\{example_(source|target)}.*\n)+");

  private static final List<String> FIELDS =
      List.of(
          "text",
          "source_language",
          "target_language",
          "source_code",
          "target_code",
          "example_source",
          "example_target");

  /** Reads a user's file. */
  public static Prompt read(Path file) {
    return parse(file, textOf(file));
  }

  /** The text of a user's file, which is known to be a prompt. */
  public static String textOf(Path file) {
    var text = new StringBuilder();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        if (text.append(line).append('\n').length() > MOST_CHARACTERS) {
          throw lines.error("a prompt may have up to " + MOST_CHARACTERS + " characters");
        }
      }
    }
    var _ = parse(file, text.toString());
    return text.toString();
  }

  /** Reads a file's text, and refuses a fault with the file's name and the line. */
  public static Prompt parse(Object name, String file) {
    String text = file.replace("\r\n", "\n");
    for (Matcher field = FIELD.matcher(text); field.find(); ) {
      if (!FIELDS.contains(field.group(1))) {
        throw new InputException(
            name,
            text.substring(0, field.end()).lines().count(),
            "a prompt has no %s, but only {%s}"
                .formatted(field.group(), String.join("}, {", FIELDS)));
      }
    }
    Map<String, String> sections = sections(name, text);
    List<Form> forms =
        Stream.of(Form.values()).filter(form -> sections.containsKey(form.name())).toList();
    if (forms.size() != 1) {
      throw new InputException(name + ": a prompt needs just one of [user], [plain] and [bare]");
    }
    String wording = Objects.requireNonNull(sections.get(forms.getFirst().name()));
    var prompt =
        new Prompt(
            forms.getFirst(),
            wording,
            sections.getOrDefault("EXAMPLES", wording),
            sections.get("SYSTEM"),
            sections.get("ANSWER"));
    prompt.requireFieldsInPlace(name);
    return prompt;
  }

  /** A file's text, with examples before its wording if it has no place for them. */
  public static String withPlaceForExamples(Object name, String file) {
    Prompt prompt = parse(name, file);
    return prompt.takesExamples() || !prompt.withExamples.equals(prompt.wording)
        ? file
        : (file.endsWith("\n") ? file : file + "\n")
            + "[examples]\n{example_source} = {example_target}\n"
            + prompt.wording
            + "\n";
  }

  /** By their headings in capitals. Each loses its last line break. */
  private static Map<String, String> sections(Object name, String text) {
    Map<String, String> sections = new HashMap<>();
    Matcher heading = HEADING.matcher(text);
    String title = "USER";
    for (int start = 0; start >= 0; ) {
      boolean more = heading.find();
      String body = text.substring(start, more ? heading.start() : text.length());
      if ((start > 0 || !body.isBlank())
          && sections.put(title, body.replaceFirst("\n\\z", "")) != null) {
        throw new InputException(name + ": a prompt may have each heading only once");
      }
      title = more ? heading.group(1).toUpperCase(Locale.ROOT) : title;
      start = more ? heading.end() : -1;
    }
    return sections;
  }

  private void requireFieldsInPlace(Object name) {
    for (String said : List.of(wording, withExamples)) {
      String rest = EXAMPLE_LINES.matcher(said + "\n").replaceAll("");
      int at = rest.indexOf("{text}");
      if (at < 0 || said.indexOf("{text}") != said.lastIndexOf("{text}")) {
        throw new InputException(name + ": a prompt needs {text} just once, on no example's line");
      }
      if (said.lastIndexOf("{example_") > said.indexOf("{text}")) {
        throw new InputException(name + ": a prompt's examples must come before its {text}");
      }
    }
    if ((system + " " + answer).matches("(?s).*\\{(text}|example_).*")) {
      throw new InputException(name + ": [system] and [answer] may name only the languages");
    }
  }

  /** Whether terms and matches have a place in it. */
  public boolean takesExamples() {
    return withExamples.contains("{example_");
  }

  /** Whether it needs to know a language: {@code source} or {@code target}. */
  public boolean names(String side) {
    String all = String.join(" ", wording, withExamples, system, answer);
    return all.contains("{" + side + "_language}") || all.contains("{" + side + "_code}");
  }

  /** With its languages filled in, from their codes. */
  public Prompt between(String source, String target) {
    Map<String, String> values = new HashMap<>();
    Map.of("source", source, "target", target)
        .forEach(
            (side, code) -> {
              if (names(side)) {
                values.put(side + "_language", LanguageNames.withVariety(code));
                values.put(side + "_code", LanguageNames.tag(code));
              }
            });
    return new Prompt(
        form,
        filled(wording, values),
        filled(withExamples, values),
        system == null ? null : filled(system, values),
        answer == null ? null : filled(answer, values));
  }

  /** What stands before a line's text. An example's text is never read for fields. */
  public String before(List<Example> examples) {
    String said = examples.isEmpty() ? wording : withExamples;
    return EXAMPLE_LINES
        .matcher(said.substring(0, said.indexOf("{text}")))
        .replaceAll(
            lines -> {
              List<String> each = new ArrayList<>();
              for (Example example : examples) {
                each.add(
                    filled(
                        lines.group(),
                        Map.of(
                            "example_source",
                            example.source(),
                            "example_target",
                            example.target())));
              }
              return Matcher.quoteReplacement(String.join("", each));
            });
  }

  /** What stands after it. */
  public String after(List<Example> examples) {
    String said = examples.isEmpty() ? wording : withExamples;
    return said.substring(said.indexOf("{text}") + "{text}".length());
  }

  private static String filled(String text, Map<String, String> values) {
    return FIELD
        .matcher(text)
        .replaceAll(
            field -> Matcher.quoteReplacement(values.getOrDefault(field.group(1), field.group())));
  }
}
