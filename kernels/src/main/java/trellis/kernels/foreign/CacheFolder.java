package trellis.kernels.foreign;

import java.nio.file.Path;

/** Where compiled kernels and unpacked libraries are kept between runs. */
public final class CacheFolder {
  private CacheFolder() {}

  /** The folder of this name in the user's cache. It may not exist yet. */
  public static Path of(String name) {
    String base = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    return (base.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(base))
        .resolve("trellis", name);
  }
}
