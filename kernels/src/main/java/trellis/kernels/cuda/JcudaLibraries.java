package trellis.kernels.cuda;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import trellis.kernels.DeviceException;

/**
 * Gives JCuda a private folder for its native libraries. It would unpack them under fixed names in
 * the shared one, and load whatever is there: another process's half-written copy crashes Java.
 */
final class JcudaLibraries {
  private static final String FOLDER_PROPERTY = "java.io.tmpdir";

  private JcudaLibraries() {}

  /** Makes the call that first uses one of JCuda's classes, and so loads its library. */
  static synchronized void loadBy(Runnable firstCall) {
    String shared = System.getProperty(FOLDER_PROPERTY);
    File own;
    try {
      own = Files.createTempDirectory("trellis").toFile();
    } catch (IOException e) {
      throw new DeviceException("JCuda needs a temporary folder, but cannot write to " + shared);
    }
    // The JDK keeps the value from start-up, so other threads' temporary files do not land here.
    System.setProperty(FOLDER_PROPERTY, own.getPath());
    try {
      firstCall.run();
    } finally {
      System.setProperty(FOLDER_PROPERTY, shared);
      // A loaded library outlives its file.
      for (File library : own.listFiles()) {
        library.delete();
      }
      own.delete();
    }
  }
}
