package trellis.kernels.cuda.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import trellis.kernels.foreign.CacheFolder;

/** Keeps what is slow to work out between runs. A lost or damaged entry only costs time. */
public final class DiskCache {
  private static final int DIGEST_BYTES = 32;

  private final Path folder;

  public DiskCache(Path folder) {
    this.folder = folder;
  }

  public static Path defaultFolder() {
    return CacheFolder.of("cuda");
  }

  public Optional<byte[]> read(String key) {
    try {
      byte[] stored = Files.readAllBytes(fileOf(key));
      byte[] value = Arrays.copyOf(stored, Math.max(0, stored.length - DIGEST_BYTES));
      return Arrays.equals(sealed(value), stored) ? Optional.of(value) : Optional.empty();
    } catch (IOException absent) {
      return Optional.empty();
    }
  }

  /** Returns whether the entry could be stored: a read-only home must not stop a run. */
  public boolean write(String key, byte[] value) {
    try {
      Path partial = Files.createTempFile(Files.createDirectories(folder), "partial", null);
      Files.write(partial, sealed(value));
      Files.move(partial, fileOf(key), StandardCopyOption.ATOMIC_MOVE);
      return true;
    } catch (IOException unwritable) {
      return false;
    }
  }

  private Path fileOf(String key) {
    return folder.resolve(HexFormat.of().formatHex(digest(key.getBytes(UTF_8))));
  }

  private static byte[] sealed(byte[] value) {
    byte[] sealed = Arrays.copyOf(value, value.length + DIGEST_BYTES);
    System.arraycopy(digest(value), 0, sealed, value.length, DIGEST_BYTES);
    return sealed;
  }

  public static byte[] digest(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(bytes);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
