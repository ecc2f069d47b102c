package trellis.parsing.corenlp;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import trellis.text.fetch.MavenRepository;

/** Finds model jars in Trellis's cache or the local Maven repository, or else downloads them. */
final class ModelRepository {
  /** A process may hold a file's lock only once. */
  private static final Object DOWNLOADS = new Object();

  private final Path home;
  private final Map<String, String> environment;
  private final Path cache;
  private final Consumer<String> notices;

  ModelRepository(Consumer<String> notices) {
    this(Path.of(System.getProperty("user.home")), System.getenv(), notices);
  }

  ModelRepository(Path home, Map<String, String> environment, Consumer<String> notices) {
    this.home = home;
    this.environment = environment;
    this.notices = notices;
    String chosen = environment.getOrDefault("XDG_CACHE_HOME", "");
    cache = (chosen.isEmpty() ? home.resolve(".cache") : Path.of(chosen)).resolve("trellis/models");
  }

  Optional<Path> find(ModelJar jar) {
    return Optional.of(cache.resolve(jar.fileName()))
        .filter(Files::isRegularFile)
        .or(() -> Optional.of(maven().local(jar.path())).filter(Files::isRegularFile));
  }

  Path fetch(ModelJar jar) throws IOException {
    Optional<Path> found = find(jar);
    if (found.isPresent()) {
      return found.get();
    }
    Path target = Files.createDirectories(cache).resolve(jar.fileName());
    synchronized (DOWNLOADS) {
      // A job's ranks all get here at once, and one of them downloads.
      try (FileChannel lock = FileChannel.open(cache.resolve(".lock"), CREATE, WRITE)) {
        lock.lock();
        if (!Files.isRegularFile(target)) {
          download(jar, target);
        }
      }
    }
    return target;
  }

  private void download(ModelJar jar, Path target) throws IOException {
    notices.accept(
        String.format(
            Locale.ROOT,
            "Downloading CoreNLP's %s (%,d MB). This happens once.",
            jar.fileName(),
            jar.megabytes));
    Files.deleteIfExists(target); // A link whose jar is gone.
    try {
      maven().download(jar.path(), 2_000_000L * jar.megabytes, target);
    } catch (IOException e) {
      throw new IOException(e.getMessage() + "; try again, or put a copy in " + cache, e);
    }
  }

  private MavenRepository maven() {
    return new MavenRepository(home, environment);
  }
}
