package trellis.kernels.cuda.runtime;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import trellis.kernels.DeviceException;

/**
 * Gives JCuda a private folder for its native libraries. It would unpack them under fixed names in
 * the shared one, and load whatever is there: another process's half-written copy crashes Java.
 */
public final class JcudaLibraries {
  private static final String FOLDER_PROPERTY = "java.io.tmpdir";
  private static final Set<Class<?>> loaded = new HashSet<>();

  private JcudaLibraries() {}

  /** Loads the library of one of JCuda's classes, unless that is done, by a first call to it. */
  public static synchronized void load(Class<?> binding, Runnable firstCall) {
    if (loaded.contains(binding)) {
      return;
    }
    String shared = System.getProperty(FOLDER_PROPERTY);
    File own = privateFolder(List.of(Path.of(shared), DiskCache.defaultFolder())).toFile();
    // The JDK's own temporary files keep to the value from start-up.
    System.setProperty(FOLDER_PROPERTY, own.getPath());
    try {
      firstCall.run();
      loaded.add(binding);
    } finally {
      System.setProperty(FOLDER_PROPERTY, shared);
      // A loaded library outlives its file.
      for (File library : own.listFiles()) {
        library.delete();
      }
      own.delete();
    }
  }

  /** A new folder in the first place that can run programs. Clusters often mount /tmp noexec. */
  public static Path privateFolder(List<Path> places) {
    for (Path place : places) {
      try {
        Path own = Files.createTempDirectory(Files.createDirectories(place), "trellis");
        Path probe = Files.createFile(own.resolve("probe"));
        boolean runs = probe.toFile().setExecutable(true) && Files.isExecutable(probe);
        Files.delete(probe);
        if (runs) {
          return own;
        }
        Files.delete(own);
      } catch (IOException unwritable) {
        // The next may do.
      }
    }
    throw new DeviceException(
        "JCuda must unpack a library, but each of %s is unwritable or mounted noexec: set TMPDIR to another folder"
            .formatted(places));
  }
}
