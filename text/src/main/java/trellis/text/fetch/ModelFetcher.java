package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;

/**
 * Downloads a model from Hugging Face, or from a mirror of it: its settings, its tokeniser, its
 * card and licence, and one copy of its weights. Each file is checked against the hub's listing.
 */
public final class ModelFetcher {
  /** The names that weights may have, the preferred one first. */
  public static final List<String> WEIGHTS = List.of("model.safetensors", "pytorch_model.bin");

  /** Added to such a name, it names the list of its shards. */
  public static final String INDEX = ".index.json";

  private static final String HUB = "https://huggingface.co";
  private static final String CONFIG = "config.json";
  private static final List<String> OTHER_FILES = List.of(CONFIG, "generation_config.json");
  private static final String CARD_OR_TERMS = "README\\.md|(?i)(licen[cs]e|notice)(\\.md|\\.txt)?";
  private static final int MAX_LISTING_BYTES = 4 << 20;

  private final String model;
  private final URI hub;
  private final Downloader downloader;

  /** For a model such as {@code Helsinki-NLP/opus-mt-de-en}. */
  public ModelFetcher(String model, URI hub, Downloader downloader) {
    if (!model.matches("\\w[\\w.-]*/\\w[\\w.-]*")) {
      throw new InputException(
          "'" + model + "' is not a model's name, such as Helsinki-NLP/opus-mt-de-en");
    }
    this.model = model;
    this.hub = Downloader.folder(hub.toString());
    this.downloader = downloader;
  }

  /** The hub that {@code HF_ENDPOINT} names among these variables, or else Hugging Face's own. */
  public static URI hub(Map<String, String> environment) {
    String endpoint = environment.getOrDefault("HF_ENDPOINT", "");
    return Downloader.folder(endpoint.isBlank() ? HUB : endpoint.strip());
  }

  /** The files to fetch, the weights last. */
  public Dataset list() throws IOException {
    Map<String, Checksum> listed = listing();
    List<String> names = new ArrayList<>(weights(listed));
    if (names.isEmpty() || !listed.containsKey(CONFIG)) {
      throw new InputException(
          "%s is no model of Transformers': it needs %s, and %s"
              .formatted(model, CONFIG, String.join(" or ", WEIGHTS)));
    }
    names.addAll(
        0,
        Stream.of(
                OTHER_FILES.stream(),
                listed.keySet().stream().filter(name -> name.matches(CARD_OR_TERMS)),
                TokenizerFiles.NAMES.stream())
            .flatMap(some -> some)
            .filter(listed::containsKey)
            .toList());
    return new Dataset(
        model,
        files(),
        "%s is its authors' work. Its card, README.md, gives its licence.\n".formatted(model),
        names.stream()
            .map(name -> new Dataset.File(name, name, requireNonNull(listed.get(name))))
            .toList());
  }

  /** Its config.json, which tells whether the weights are worth fetching. */
  public JsonNode config() throws IOException {
    String text = downloader.text(files().resolve(CONFIG), MAX_LISTING_BYTES);
    return TokenizerFiles.parseJson(model + "/" + CONFIG, text.getBytes(UTF_8));
  }

  private URI files() {
    return hub.resolve(model + "/resolve/main/");
  }

  private static List<String> weights(Map<String, Checksum> listed) {
    for (String name : WEIGHTS) {
      String shard = name.replaceFirst("(\\..*)", "($1)?[-_]\\\\d+-of-\\\\d+$1");
      if (listed.containsKey(name)) {
        return List.of(name);
      }
      if (listed.containsKey(name + INDEX)) {
        return listed.keySet().stream()
            .filter(file -> file.matches(shard) || file.equals(name + INDEX))
            .toList();
      }
    }
    return List.of();
  }

  /** A large file is listed with its SHA-256, and a small one with Git's name for it. */
  private Map<String, Checksum> listing() throws IOException {
    String text;
    try {
      text = downloader.text(hub.resolve("api/models/" + model + "/tree/main"), MAX_LISTING_BYTES);
    } catch (IOException e) {
      if (String.valueOf(e.getMessage()).matches(".*(not found|HTTP 40[13])")) {
        throw new InputException(
            e.getMessage() + "; check the name. A private model needs HF_TOKEN");
      }
      throw e;
    }
    Map<String, Checksum> files = new TreeMap<>();
    try {
      for (JsonNode entry : new ObjectMapper().readTree(text)) {
        long size = entry.path("size").asLong();
        files.put(
            entry.path("path").asText(),
            entry.hasNonNull("lfs")
                ? new Checksum("SHA-256", entry.path("lfs").path("oid").asText(), size)
                : new Checksum("SHA-1", entry.path("oid").asText(), size, "blob " + size + "\0"));
      }
    } catch (JsonProcessingException e) {
      throw new IOException("the hub's list of the files of " + model + " is not JSON", e);
    }
    return files;
  }
}
