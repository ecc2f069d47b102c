package trellis.documents;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** JSON resource files: each string value, with the path of keys as its context. */
final class JsonFilter {
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(100).build())
          .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
          .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
          .build();

  /** Browser extensions and FormatJS give each message an object, with notes for its translator. */
  private static final Set<String> MESSAGES = Set.of("message", "defaultMessage");

  private static final Set<String> NOTES = Set.of("description", "placeholders", "id");
  private static final int MAX_PATH_CHARACTERS = 2000;
  private static final String OTHER = "_other";

  /** A string, and where its key starts. */
  private record Value(
      List<String> path, String name, String text, int keyStart, int start, int end) {}

  private JsonFilter() {}

  static void read(Rewrite file) {
    List<Value> values = strings(file);
    boolean described =
        values.stream().anyMatch(value -> isUnder(value, MESSAGES))
            && values.stream().allMatch(value -> isUnder(value, MESSAGES) || isUnder(value, NOTES));
    Map<String, Value> byName = new HashMap<>();
    values.forEach(value -> byName.put(value.name(), value));
    for (Value value : values) {
      if (value.name().equals("@@locale") && file.job.target.contradicts(value.text())) {
        file.replace(
            value.start(), value.end(), () -> quote(file.job.target.tag().replace('-', '_')));
      }
      boolean metadata =
          value.path().stream().anyMatch(key -> key.startsWith("@") || key.equals("$schema"));
      if (!metadata && (!described || isUnder(value, MESSAGES))) {
        Passage passage = file.passage(value.start(), value.text(), value.name());
        file.translate(value.start(), value.end(), passage, JsonFilter::quote);
        addPlurals(file, value, passage, byName);
      }
    }
  }

  private static boolean isUnder(Value value, Set<String> keys) {
    return value.path().size() > 1 && keys.contains(value.path().get(1));
  }

  /** i18next has a key for each form, such as {@code files_one} and {@code files_other}. */
  private static void addPlurals(
      Rewrite file, Value other, Passage passage, Map<String, Value> byName) {
    if (!other.name().endsWith(OTHER) || !byName.containsKey(sibling(other.name(), "one"))) {
      return;
    }
    for (String category : PluralForms.categories(file.job.target)) {
      if (!byName.containsKey(sibling(other.name(), category))) {
        String key = quote(sibling(other.path().getLast(), category));
        String indent = file.indentBefore(other.keyStart());
        file.insert(
            other.keyStart(), () -> key + ": " + quote(passage.answer().text()) + "," + indent);
      }
    }
  }

  private static String sibling(String other, String category) {
    return other.substring(0, other.length() - OTHER.length()) + "_" + category;
  }

  private static List<Value> strings(Rewrite file) {
    List<Value> values = new ArrayList<>();
    try (JsonParser json = FACTORY.createParser(file.text)) {
      int keyStart = 0;
      for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
        int start = (int) json.currentTokenLocation().getCharOffset();
        if (token == JsonToken.FIELD_NAME) {
          keyStart = start;
        } else if (token == JsonToken.VALUE_STRING) {
          String text = json.getText();
          int end = (int) json.currentLocation().getCharOffset();
          List<String> path = path(json.getParsingContext());
          String name = String.join(".", path);
          if (name.length() > MAX_PATH_CHARACTERS) {
            throw file.fault(start, "the keys that lead here pass the limit of 2,000 characters");
          }
          values.add(new Value(path, name, text, keyStart, start, end));
        }
      }
    } catch (JsonProcessingException e) {
      throw file.faultInLine(
          e.getLocation() == null ? 1 : e.getLocation().getLineNr(),
          "not valid JSON: "
              + e.getOriginalMessage()
                  .replaceFirst("(?s), from `[^`]*`| \\((for|start marker).*|\\n.*", ""));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return values;
  }

  private static List<String> path(JsonStreamContext place) {
    List<String> path = new ArrayList<>();
    for (var at = place; !at.inRoot(); at = at.getParent()) {
      path.add(at.inArray() ? String.valueOf(at.getCurrentIndex()) : at.getCurrentName());
    }
    return List.copyOf(path.reversed());
  }

  static String quote(String text) {
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }
}
