package trellis.kernels.cpu.onednn;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import trellis.kernels.foreign.NativeLibrary;

/** Loads oneDNN from its jar. Unpacking takes a second, so the files are kept in a cache. */
final class Installation {
  private static final String RESOURCES = "/org/bytedeco/dnnl/linux-x86_64/";
  private static final String LIBRARY = "libdnnl.so.3";
  private static final String OPEN_MP = "libgomp.so.1";

  private Installation() {}

  /** Nothing on another platform, without the jar, or if the cache cannot hold programs. */
  static Optional<NativeLibrary> load(Path cache) {
    URL library = Installation.class.getResource(RESOURCES + LIBRARY);
    if (library == null
        || !System.getProperty("os.name").equals("Linux")
        || !System.getProperty("os.arch").equals("amd64")) {
      return Optional.empty();
    }
    try {
      // Its length tells one release from another.
      Path folder = cache.resolve(Long.toString(library.openConnection().getContentLengthLong()));
      unpack(OPEN_MP, folder);
      unpack(LIBRARY, folder);
      return NativeLibrary.load(folder.resolve(LIBRARY).toString());
    } catch (IOException unwritable) {
      return Optional.empty();
    }
  }

  /** Processes may do this at once, and none may see half a file. */
  private static void unpack(String name, Path folder) throws IOException {
    URLConnection packed = Installation.class.getResource(RESOURCES + name).openConnection();
    Path file = folder.resolve(name);
    if (Files.exists(file) && Files.size(file) == packed.getContentLengthLong()) {
      return;
    }
    Path partial = Files.createTempFile(Files.createDirectories(folder), "partial", null);
    try (InputStream in = packed.getInputStream()) {
      Files.copy(in, partial, REPLACE_EXISTING);
      try (FileChannel written = FileChannel.open(partial, WRITE)) {
        written.force(true);
      }
      Files.move(partial, file, ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
