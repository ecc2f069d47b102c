package trellis.parsing.corenlp;

import edu.stanford.nlp.ie.crf.CRFClassifier;
import edu.stanford.nlp.parser.common.ParserGrammar;
import edu.stanford.nlp.tagger.maxent.MaxentTagger;
import edu.stanford.nlp.util.logging.RedwoodConfiguration;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import trellis.parsing.corenlp.Models.Model;
import trellis.text.Disk;

/** Loads each model once, on a thread of its own, so that a tagger and a parser load together. */
final class ModelLoader {
  private static final String SEGMENTER_FOLDER = "segmenter/chinese/";

  /** The small segmenter: the full one takes three times the memory and the time to load. */
  private static final Model SEGMENTER =
      new Model(ModelJar.CHINESE, SEGMENTER_FOLDER + "ctb.small.gz");

  private interface Reader {
    Object read(InputStream model, ZipFile jar) throws IOException, ClassNotFoundException;
  }

  /** The temporary folder is at fault, and not the jar. */
  private static final class CopyFailure extends IOException {
    private final transient Path place;
    private final IOException cause;

    CopyFailure(Path place, IOException cause) {
      super(cause);
      this.place = place;
      this.cause = cause;
    }
  }

  private final ModelRepository repository;
  private final Map<Model, CompletableFuture<Object>> loaded = new ConcurrentHashMap<>();

  ModelLoader(ModelRepository repository) {
    this.repository = repository;
    RedwoodConfiguration.empty().apply(); // CoreNLP would chatter on standard error.
  }

  Supplier<MaxentTagger> tagger(Model model) {
    return start(model, MaxentTagger.class, (in, _) -> new MaxentTagger(in));
  }

  Supplier<ParserGrammar> grammar(Model model) {
    return start(model, ParserGrammar.class, (in, _) -> new ObjectInputStream(in).readObject());
  }

  CRFClassifier<?> segmenter() {
    return start(SEGMENTER, CRFClassifier.class, ModelLoader::readSegmenter).get();
  }

  private <T> Supplier<T> start(Model model, Class<T> type, Reader reader) {
    CompletableFuture<Object> loading =
        loaded.computeIfAbsent(
            model,
            _ ->
                CompletableFuture.supplyAsync(
                    () -> load(model, reader), Thread.ofPlatform().daemon()::start));
    return () -> {
      try {
        return type.cast(loading.join());
      } catch (CompletionException e) {
        throw e.getCause() instanceof RuntimeException cause ? cause : e;
      }
    };
  }

  private Object load(Model model, Reader reader) {
    try {
      Path file = repository.fetch(model.jar());
      try (var jar = new ZipFile(file.toFile());
          InputStream in = model.open(jar)) {
        return reader.read(in, jar);
      } catch (CopyFailure e) {
        throw Disk.failure(e.place, e.cause);
      } catch (IOException | ClassNotFoundException | RuntimeException e) {
        throw new IOException(
            file + " cannot be loaded (" + e.getMessage() + "); delete it to download it again", e);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The segmenter opens its dictionaries by path, some only when first used, so they are copied.
   */
  private static Object readSegmenter(InputStream model, ZipFile jar)
      throws IOException, ClassNotFoundException {
    Map<String, byte[]> dictionaries = new HashMap<>();
    String prefix = Model.FOLDER + SEGMENTER_FOLDER;
    for (ZipEntry entry : jar.stream().toList()) {
      if (entry.getName().matches(prefix + "(dict-chris6\\.ser\\.gz|dict/\\w[\\w.]*)")) {
        dictionaries.put(
            entry.getName().substring(prefix.length()), jar.getInputStream(entry).readAllBytes());
      }
    }
    Path folder = temporaryCopy(dictionaries);
    var settings = new Properties();
    settings.setProperty("sighanCorporaDict", folder.toString());
    settings.setProperty("serDictionary", folder.resolve("dict-chris6.ser.gz").toString());
    settings.setProperty("sighanPostProcessing", "true");
    var segmenter = new CRFClassifier<>(settings);
    segmenter.loadClassifier(model, settings);
    segmenter.segmentString("他们今天来了"); // Reads the rest now, before threads could race to.
    return segmenter;
  }

  private static Path temporaryCopy(Map<String, byte[]> dictionaries) throws CopyFailure {
    try {
      Path folder = Files.createTempDirectory("trellis-segmenter");
      folder.toFile().deleteOnExit();
      Files.createDirectory(folder.resolve("dict")).toFile().deleteOnExit();
      for (Map.Entry<String, byte[]> dictionary : dictionaries.entrySet()) {
        Path copy = folder.resolve(dictionary.getKey());
        copy.toFile().deleteOnExit();
        Files.write(copy, dictionary.getValue());
      }
      return folder;
    } catch (IOException e) {
      throw new CopyFailure(Path.of(System.getProperty("java.io.tmpdir")), e);
    }
  }
}
