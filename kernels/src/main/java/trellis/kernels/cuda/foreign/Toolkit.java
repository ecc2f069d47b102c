package trellis.kernels.cuda.foreign;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import trellis.kernels.DeviceException;
import trellis.kernels.foreign.NativeLibrary;

/** Finds CUDA's libraries: on the loader's path, in a toolkit, in conda or in NVIDIA's wheels. */
final class Toolkit {
  private static final int OLDEST = 12;
  private static final int NEWEST = 13;

  private Toolkit() {}

  /**
   * Loads the newest release of a library that the driver can run.
   *
   * @param wheel the name of the pip package that holds it
   */
  static NativeLibrary load(String name, String wheel, int driverMajor) {
    return load(name, wheel, driverMajor, _ -> true).orElseThrow();
  }

  /**
   * Loads the first copy of a library that suits, since an old one may come before a new one.
   *
   * @return nothing if there are copies, but none suits
   */
  static Optional<NativeLibrary> load(
      String name, String wheel, int driverMajor, Predicate<NativeLibrary> suits) {
    int newest = Math.min(NEWEST, driverMajor);
    boolean found = false;
    for (int major = newest; major >= OLDEST; major--) {
      for (var copies = copies("lib" + name + ".so." + major); copies.hasNext(); found = true) {
        NativeLibrary copy = copies.next();
        if (suits.test(copy)) {
          return Optional.of(copy);
        }
      }
    }
    if (found) {
      return Optional.empty();
    }
    throw missing(
        "lib" + name + ".so." + newest,
        "the CUDA toolkit",
        wheel + (newest == OLDEST ? "-cu12" : ""));
  }

  /** NCCL has one soname for every CUDA release. */
  static NativeLibrary loadNccl(int driverMajor) {
    String soname = "libnccl.so.2";
    Iterator<NativeLibrary> copies = copies(soname);
    if (!copies.hasNext()) {
      throw missing(soname, "NCCL", "nvidia-nccl-cu" + Math.min(NEWEST, driverMajor));
    }
    return copies.next();
  }

  private static DeviceException missing(String soname, String product, String wheel) {
    return new DeviceException(
        ("%s was not found: install %s, or run \"pip install %s\" in the active environment, or add"
                + " its folder to LD_LIBRARY_PATH")
            .formatted(soname, product, wheel));
  }

  /** The loader's own copy and then the others, each loaded only when it is asked for. */
  private static Iterator<NativeLibrary> copies(String soname) {
    Stream<Path> files =
        folders().stream().map(folder -> folder.resolve(soname)).filter(Files::exists);
    return Stream.concat(
            NativeLibrary.load(soname).stream(),
            files.map(Toolkit::loadFile).flatMap(Optional::stream))
        .iterator();
  }

  private static Optional<NativeLibrary> loadFile(Path file) {
    // NVRTC opens this one by its bare name, which only works if it is loaded already.
    children(file.resolveSibling("."), "libnvrtc-builtins.so.*")
        .forEach(f -> NativeLibrary.load(f.toString()));
    return NativeLibrary.load(file.toString());
  }

  private static List<Path> folders() {
    List<Path> roots = new ArrayList<>();
    for (String variable : List.of("CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")) {
      Optional.ofNullable(System.getenv(variable)).map(Path::of).ifPresent(roots::add);
    }
    roots.add(Path.of("/usr/local/cuda"));
    roots.addAll(children(Path.of("/usr/local"), "cuda-*").reversed());
    roots.add(Path.of(System.getProperty("user.home"), ".local"));
    roots.add(Path.of("/usr/local"));
    List<Path> folders = new ArrayList<>();
    for (Path root : roots) {
      folders.add(root.resolve("lib64"));
      folders.add(root.resolve("lib"));
      for (Path python : children(root.resolve("lib"), "python3*")) {
        for (Path packages : children(python, "*-packages")) {
          children(packages.resolve("nvidia"), "*").forEach(w -> folders.add(w.resolve("lib")));
        }
      }
    }
    return folders;
  }

  private static List<Path> children(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    if (Files.isDirectory(folder) && Files.isReadable(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
        entries.forEach(found::add);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    found.sort(null);
    return found;
  }
}
