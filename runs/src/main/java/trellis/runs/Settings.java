package trellis.runs;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;

/** The settings file: what makes a run this run, and not another. */
record Settings(int format, JsonNode settings) {
  static final String NAME = "settings.json";

  private static final int MAX_SHOWN = 80;

  static Settings of(Object settings) {
    return new Settings(Manifest.FORMAT, Json.tree(settings));
  }

  /** Describes the first setting that differs, of those that must not. */
  Optional<String> conflictWith(Object asked, Set<String> mayChange) {
    JsonNode there = settings.deepCopy();
    JsonNode here = Json.tree(asked);
    AddedComponents.spellOut(there, asked.getClass());
    AddedComponents.spellOut(here, asked.getClass());
    return conflict("", there, here, mayChange);
  }

  private static Optional<String> conflict(
      String path, JsonNode stored, JsonNode asked, Set<String> mayChange) {
    if (!stored.isObject() || !asked.isObject()) {
      return stored.equals(asked)
          ? Optional.empty()
          : Optional.of(path + " is " + show(stored) + " there, and " + show(asked) + " here");
    }
    Set<String> names = new LinkedHashSet<>();
    asked.fieldNames().forEachRemaining(names::add);
    stored.fieldNames().forEachRemaining(names::add);
    for (String name : names) {
      String child = path.isEmpty() ? name : path + "." + name;
      if (!mayChange.contains(name) && !mayChange.contains(child)) {
        Optional<String> conflict = conflict(child, stored.path(name), asked.path(name), mayChange);
        if (conflict.isPresent()) {
          return conflict;
        }
      }
    }
    return Optional.empty();
  }

  private static String show(JsonNode value) {
    String text = value.isMissingNode() || value.isNull() ? "not set" : value.toString();
    return text.length() <= MAX_SHOWN ? text : text.substring(0, MAX_SHOWN) + "...";
  }
}
