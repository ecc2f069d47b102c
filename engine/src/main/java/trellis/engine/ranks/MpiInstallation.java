package trellis.engine.ranks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the library that belongs to an {@code mpirun}. With conda's beside the system's, the loader
 * would give the system's, which cannot talk to it.
 */
final class MpiInstallation {
  static final String SONAME = "libmpi.so.40";

  private static final List<String> LAUNCHERS =
      List.of("mpirun", "mpiexec", "orterun", "orted", "prte", "prterun", "prted");

  private MpiInstallation() {}

  /** The library of the launcher that started this process, or else of the one on the PATH. */
  static String library() {
    Stream<Path> ancestors =
        Stream.iterate(
                ProcessHandle.current().parent(),
                Optional::isPresent,
                process -> process.flatMap(ProcessHandle::parent))
            .flatMap(process -> process.flatMap(parent -> parent.info().command()).stream())
            .map(Path::of);
    Stream<Path> onPath =
        Stream.of(Objects.requireNonNullElse(System.getenv("PATH"), "").split(File.pathSeparator))
            .map(folder -> Path.of(folder, "mpirun"));
    return libraryOf(Stream.concat(ancestors, onPath));
  }

  /**
   * The library of the first launcher among some programs, or the loader's if it has none beside
   * it.
   */
  static String libraryOf(Stream<Path> programs) {
    return programs
        .filter(program -> LAUNCHERS.contains(String.valueOf(program.getFileName())))
        .filter(Files::isExecutable)
        .findFirst()
        .flatMap(MpiInstallation::beside)
        .orElse(SONAME);
  }

  private static Optional<String> beside(Path launcher) {
    try {
      Path real = launcher.toRealPath();
      return Stream.of("../lib/", "../lib64/")
          .map(folder -> real.resolveSibling(folder + SONAME).normalize())
          .filter(Files::exists)
          .map(Path::toString)
          .findFirst();
    } catch (IOException gone) {
      return Optional.empty();
    }
  }
}
