package trellis.nmt.families;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.SpecialIds;

/** One of a published model's JSON files of settings, or a part of one. */
public record Config(Path file, JsonNode fields) {
  public static final String MODEL = "config.json";
  public static final String GENERATION = "generation_config.json";

  /** The field of config.json in which an export keeps what only Trellis reads. */
  public static final String OWN = "trellis";

  /** Set if the weights hold tables of positions that are not the family's sinusoids. */
  public static final String STORED_POSITIONS = "trellis_stored_positions";

  /** Above any real size, and low enough that no product of two overflows. */
  private static final int MAX_SIZE = 1 << 20;

  private static final int MAX_LAYERS = 256;
  private static final JsonMapper TREES = new JsonMapper();

  public static Config read(Path file) {
    return new Config(file, TokenizerFiles.parseJson(file, TokenizerFiles.read(file)));
  }

  public Config child(String name) {
    return new Config(file, fields.path(name));
  }

  /** A copy with one more field, or with another value for it. */
  public Config with(String name, Object value) {
    ObjectNode copy =
        fields instanceof ObjectNode object
            ? object.deepCopy()
            : JsonNodeFactory.instance.objectNode();
    return new Config(file, copy.set(name, TREES.valueToTree(value)));
  }

  /** A copy without a field. */
  public Config without(String name) {
    return fields instanceof ObjectNode object
        ? new Config(file, object.deepCopy().without(name))
        : this;
  }

  /** These fields, and those of {@code defaults} that are missing. A null counts as given. */
  public Config over(Map<String, ?> defaults) {
    ObjectNode both = TREES.valueToTree(defaults);
    fields.properties().forEach(field -> both.set(field.getKey(), field.getValue()));
    return new Config(file, both);
  }

  public boolean has(String name) {
    return fields.hasNonNull(name);
  }

  public int count(String name) {
    return count(name, fields.path(name));
  }

  public int count(String name, int otherwise) {
    return has(name) ? count(name) : otherwise;
  }

  /** A whole number from 0, which is a field or a part of one. */
  public int count(String name, JsonNode value) {
    JsonNode only = value.isArray() && value.size() == 1 ? value.get(0) : value;
    if (!only.isInt() || only.intValue() < 0) {
      throw damaged("a whole number", name);
    }
    return only.intValue();
  }

  /** A field that holds one whole number, or a list of them; none if it is missing. */
  public List<Integer> counts(String name) {
    JsonNode value = fields.path(name);
    return !has(name)
        ? List.of()
        : (value.isArray() ? value.valueStream() : Stream.of(value))
            .map(each -> count(name, each))
            .toList();
  }

  /** A width, or a number of heads. */
  int size(String name) {
    return within(name, MAX_SIZE);
  }

  int size(String name, int otherwise) {
    return has(name) ? size(name) : otherwise;
  }

  int layers(String name) {
    return within(name, MAX_LAYERS);
  }

  private int within(String name, int most) {
    if (count(name) < 1 || count(name) > most) {
      throw unsupported("its %s is %d, and not from 1 to %d".formatted(name, count(name), most));
    }
    return count(name);
  }

  public double number(String name, double otherwise) {
    if (has(name) && !fields.get(name).isNumber()) {
      throw damaged("a number", name);
    }
    return fields.path(name).asDouble(otherwise);
  }

  /** A number above 0 that must be given. */
  double positive(String name) {
    double value = number(name, 0);
    if (!(value > 0 && Float.isFinite((float) value))) {
      throw damaged("a number above 0", name);
    }
    return value;
  }

  /** A rate of dropout. */
  float rate(String name, double otherwise) {
    double value = number(name, otherwise);
    if (!(value >= 0 && (float) value < 1)) {
      throw damaged("a number from 0 and below 1", name);
    }
    return (float) value;
  }

  public boolean flag(String name, boolean otherwise) {
    if (has(name) && !fields.get(name).isBoolean()) {
      throw damaged("true or false", name);
    }
    return has(name) ? fields.get(name).booleanValue() : otherwise;
  }

  public String text(String name, String otherwise) {
    return has(name) ? fields.get(name).asText() : otherwise;
  }

  /** What a field's value stands for. Any other value is refused by the field's name. */
  <T> T choice(String name, String otherwise, Map<String, T> choices) {
    T chosen = choices.get(text(name, otherwise));
    if (chosen == null) {
      throw unsupported(
          "its %s is '%s', and Trellis has only %s"
              .formatted(
                  name, text(name, otherwise), String.join(", ", new TreeSet<>(choices.keySet()))));
    }
    return chosen;
  }

  /** Refuses a setting that is given with another value than the one that is implemented. */
  void requireIfGiven(String name, Object implemented) {
    JsonNode wanted = TREES.valueToTree(implemented);
    JsonNode given = fields.path(name);
    boolean same =
        (given.isNumber() && wanted.isNumber())
            ? given.asDouble() == wanted.asDouble()
            : given.equals(wanted);
    if (has(name) && !same) {
      throw unsupported("Trellis does not implement its %s of %s".formatted(name, given));
    }
  }

  /** Refuses a setting that is given at all. */
  void refuse(String name) {
    if (has(name)) {
      throw unsupported("Trellis does not implement its " + name);
    }
  }

  public InputException unsupported(String why) {
    return new InputException(file + " is not supported: " + why);
  }

  private InputException damaged(String what, String name) {
    return new InputException("%s is damaged: it needs %s for %s".formatted(file, what, name));
  }

  /** The ids that frame its sentences. A language model starts from its prompt. */
  SpecialIds specialIds(boolean hasEncoder) {
    List<Integer> ends = counts("eos_token_id");
    if (ends.isEmpty()) {
      throw damaged("a whole number", "eos_token_id");
    }
    int start =
        hasEncoder ? count("decoder_start_token_id") : count("bos_token_id", ends.getFirst());
    return new SpecialIds(
        start, ends, Math.max(SpecialIds.NONE, fields.path("pad_token_id").asInt(SpecialIds.NONE)));
  }
}
