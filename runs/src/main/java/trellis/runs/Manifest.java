package trellis.runs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * What a run folder holds. Replacing its file is the one step that commits a change.
 *
 * @param files the checksum of each stored file, by name
 * @param stages each finished stage, by name
 */
record Manifest(Map<String, String> files, Map<String, Stage> stages) {
  /** The version of the folder's layout, and of the settings and metrics files in it. */
  static final int FORMAT = 1;

  static final String NAME = "manifest.json";
  static final Manifest EMPTY = new Manifest(Map.of(), Map.of());
  private static final Pattern CHECKSUM = Pattern.compile("[0-9a-f]{64}");

  /** The checksums of what a stage was given, and of what it made. */
  record Stage(String key, Map<String, String> outputs) {}

  private record Sealed(int format, String sha256, JsonNode contents) {}

  Manifest withFiles(Map<String, String> written, Collection<String> removed) {
    var next = new TreeMap<>(files);
    removed.forEach(next::remove);
    next.putAll(written);
    return new Manifest(next, stages);
  }

  Manifest withStage(String name, Stage stage) {
    var next = new TreeMap<>(stages);
    next.put(name, stage);
    return new Manifest(files, next);
  }

  List<String> namesMissingFrom(Manifest next) {
    return files.keySet().stream().filter(name -> !next.files.containsKey(name)).toList();
  }

  /** With a checksum of its own: a damaged name would pass for a checkpoint never made. */
  byte[] toBytes() throws IOException {
    JsonNode contents = Json.tree(this);
    return Json.MAPPER
        .writerWithDefaultPrettyPrinter()
        .writeValueAsBytes(new Sealed(FORMAT, checksum(contents), contents));
  }

  static Manifest read(Path file) throws IOException {

    JsonNode sealed = Json.read(file, JsonNode.class);
    int format = sealed.path("format").asInt();
    if (format > FORMAT) {
      throw new RunException(
          file + " has format " + format + ", from a newer Trellis; this one reads " + FORMAT);
    }
    JsonNode contents = sealed.path("contents");
    if (format < 1
        || !contents.path("files").isObject()
        || !contents.path("stages").isObject()
        || !checksum(contents).equals(sealed.path("sha256").asText())) {
      throw new RunException(file + " is damaged: it does not match its checksum");
    }
    try {
      Manifest manifest = Json.MAPPER.treeToValue(contents, Manifest.class);
      // A checksum becomes part of a name in the staging folder.
      if (!manifest.files.values().stream().allMatch(CHECKSUM.asMatchPredicate())) {
        throw new RunException(file + " is damaged: a file's checksum is no SHA-256");
      }
      return manifest;
    } catch (JsonProcessingException e) {
      throw new RunException(file + " is damaged: " + Json.reason(e), e);
    }
  }

  private static String checksum(JsonNode contents) {
    return Checksums.of(contents.toString().getBytes(UTF_8));
  }
}
