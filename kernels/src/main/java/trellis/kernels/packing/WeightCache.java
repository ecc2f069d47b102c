package trellis.kernels.packing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.foreign.CacheFolder;

/**
 * Keeps rounded weights on disk, so that a later run maps them and rounds nothing. An entry is
 * named by the SHA-256 of what it was made from, appears whole or not at all, and ends in a
 * checksum. A lost or damaged one only costs time.
 */
public final class WeightCache {
  /** The user's cache. It keeps nothing if {@code TRELLIS_WEIGHT_CACHE} is "off". */
  public static final WeightCache USERS =
      new WeightCache(
          "off".equals(System.getenv("TRELLIS_WEIGHT_CACHE")) ? null : CacheFolder.of("weights"));

  /** Raise it with any change to how weights are rounded or laid out. */
  private static final int VERSION = 1;

  /** Smaller matrices are rounded as quickly as they are found. */
  private static final long FEWEST_BYTES = 1 << 16;

  private static final Duration KEPT_UNUSED = Duration.ofDays(14);
  private static final int PIECE = 1 << 24;
  private static final int DIGEST_BYTES = 32;

  private final @Nullable Path folder;
  private boolean swept;

  WeightCache(@Nullable Path folder) {
    this.folder = folder;
  }

  /**
   * A matrix in some layout, which lives as long as the arena. It may be read-only.
   *
   * @param layout names all that the bytes depend on, but for the matrix
   * @param fill writes the bytes, which are zeros at first, if they are not cached
   */
  public MemorySegment obtain(
      TensorSource from, String layout, long bytes, Arena arena, Consumer<MemorySegment> fill) {
    String kind = VERSION + " " + layout + " " + from.rows() + "x" + from.columns() + " ";
    return obtain(
        () -> bytes < FEWEST_BYTES ? Optional.empty() : from.contentId().map(kind::concat),
        bytes,
        arena,
        fill);
  }

  /**
   * The SHA-256 of a file's contents, which is computed once for each stamp.
   *
   * @param stamp changes whenever the contents do
   */
  public String digest(String stamp, MemorySegment contents) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment digest =
          obtain(
              () -> Optional.of(stamp),
              DIGEST_BYTES,
              arena,
              to -> to.copyFrom(MemorySegment.ofArray(sha256(contents))));
      return HexFormat.of().formatHex(digest.toArray(JAVA_BYTE));
    }
  }

  private MemorySegment obtain(
      Supplier<Optional<String>> key, long bytes, Arena arena, Consumer<MemorySegment> fill) {
    Optional<Path> file = fileOf(key);
    Optional<MemorySegment> cached = file.flatMap(path -> read(path, bytes, arena));
    if (cached.isPresent()) {
      return cached.get();
    }
    MemorySegment made = arena.allocate(bytes, 64);
    fill.accept(made);
    if (file.isPresent() && file.equals(fileOf(key))) { // Or the source has changed meanwhile.
      write(file.get(), made);
    }
    return made;
  }

  private Optional<Path> fileOf(Supplier<Optional<String>> key) {
    Path place = folder;
    return place == null
        ? Optional.empty()
        : key.get()
            .map(
                text ->
                    place.resolve(
                        HexFormat.of()
                            .formatHex(sha256(MemorySegment.ofArray(text.getBytes(UTF_8))))));
  }

  private static Optional<MemorySegment> read(Path file, long bytes, Arena arena) {
    try (FileChannel in = FileChannel.open(file)) {
      if (in.size() != bytes + Integer.BYTES) {
        return Optional.empty();
      }
      MemorySegment entry = in.map(FileChannel.MapMode.READ_ONLY, 0, in.size(), arena);
      MemorySegment value = entry.asSlice(0, bytes);
      if (entry.get(JAVA_INT_UNALIGNED, bytes) != checksum(value)) {
        return Optional.empty();
      }
      var _ = file.toFile().setLastModified(System.currentTimeMillis());
      return Optional.of(value);
    } catch (IOException absent) {
      return Optional.empty();
    }
  }

  /** A read-only home or a full disk must not stop a run. A tenth of the disk is left free. */
  private void write(Path file, MemorySegment value) {
    try {
      Path place = Files.createDirectories(file.getParent());
      sweep(place);
      FileStore disk = Files.getFileStore(place);
      if (disk.getUsableSpace() - value.byteSize() < disk.getTotalSpace() / 10) {
        return;
      }
      Path partial = Files.createTempFile(place, "partial", null);
      try {
        try (FileChannel out = FileChannel.open(partial, WRITE)) {
          List<ByteBuffer> all = pieces(value);
          all.add(
              ByteBuffer.allocate(Integer.BYTES)
                  .order(ByteOrder.nativeOrder())
                  .putInt(0, checksum(value)));
          for (ByteBuffer piece : all) {
            while (piece.hasRemaining()) {
              out.write(piece);
            }
          }
        }
        Files.move(partial, file, ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(partial);
      }
    } catch (IOException unwritable) {
      // The next run rounds them again.
    }
  }

  private synchronized void sweep(Path place) throws IOException {
    if (swept) {
      return;
    }
    swept = true;
    FileTime oldest = FileTime.from(Instant.now().minus(KEPT_UNUSED));
    try (Stream<Path> entries = Files.list(place)) {
      for (Path entry : entries.toList()) {
        if (entry.toFile().lastModified() < oldest.toMillis()) {
          Files.deleteIfExists(entry);
        }
      }
    }
  }

  private static int checksum(MemorySegment bytes) {
    var sum = new CRC32C();
    pieces(bytes).forEach(sum::update);
    return (int) sum.getValue();
  }

  private static byte[] sha256(MemorySegment bytes) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      for (long at = 0; at < bytes.byteSize(); at += PIECE) {
        MemorySegment piece = bytes.asSlice(at, Math.min(PIECE, bytes.byteSize() - at));
        digest.update(piece.asByteBuffer());
        if (piece.isMapped()) {
          piece.unload();
        }
      }
      return digest.digest();
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }

  private static List<ByteBuffer> pieces(MemorySegment bytes) {
    List<ByteBuffer> pieces = new ArrayList<>();
    for (long at = 0; at < bytes.byteSize(); at += PIECE) {
      pieces.add(bytes.asSlice(at, Math.min(PIECE, bytes.byteSize() - at)).asByteBuffer());
    }
    return pieces;
  }
}
