package trellis.engine;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.CharConversionException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.kernels.TensorSource;
import trellis.kernels.packing.FileContents;

/** Vectors and matrices in the safetensors format: it reads F32, F16 and BF16. */
public final class Safetensors {
  private static final int MAX_HEADER_BYTES = 16 << 20;
  private static final int CHUNK_FLOATS = 1 << 18;
  private static final String METADATA = "__metadata__";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, StoredTensor.Type> TYPES =
      Arrays.stream(StoredTensor.Type.values()).collect(Collectors.toMap(Enum::name, type -> type));
  private static final ValueLayout.OfLong LONG =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);

  /** A file is not one that can be read. The message is one line, and names it. */
  public static final class Damaged extends IOException {
    Damaged(Path file, String problem) {
      super(file + " is not a safetensors file of F32, F16 or BF16 matrices: " + problem);
    }
  }

  /** A file whose tensors can be read until it is closed. */
  public static final class Mapped implements AutoCloseable {
    private final Arena arena;
    private final Map<String, StoredTensor> tensors = new LinkedHashMap<>();
    private final List<String> others = new ArrayList<>();

    private Mapped(Arena arena) {
      this.arena = arena;
    }

    /** The vectors and matrices of floats, in the header's order. */
    public Map<String, StoredTensor> tensors() {
      return Collections.unmodifiableMap(tensors);
    }

    /** The names of the tensors that have another type, or more than two dimensions. */
    public List<String> others() {
      return Collections.unmodifiableList(others);
    }

    @Override
    public void close() {
      if (arena.scope().isAlive()) {
        arena.close();
      }
    }
  }

  private Safetensors() {}

  /** Writes the tensors in the map's order. One of a single row is stored as a vector. */
  public static void write(Path file, Map<String, ? extends TensorSource> tensors)
      throws IOException {
    write(file, tensors, Set.of(), Map.of());
  }

  /**
   * The same, with what another reader may need.
   *
   * @param matrices the names of those that keep two dimensions, although they have a single row
   */
  public static void write(
      Path file,
      Map<String, ? extends TensorSource> tensors,
      Set<String> matrices,
      Map<String, String> metadata)
      throws IOException {
    write(file, tensors, matrices, metadata, Set.of());
  }

  /** Like {@link #write}, but stores as BF16 each tensor that loses nothing by it. */
  public static void writeCompactly(Path file, Map<String, ? extends TensorSource> tensors)
      throws IOException {
    Set<String> halved =
        tensors.entrySet().stream()
            .filter(entry -> isBf16(entry.getValue()))
            .map(Map.Entry::getKey)
            .collect(Collectors.toSet());
    write(file, tensors, Set.of(), Map.of(), halved);
  }

  private static boolean isBf16(TensorSource tensor) {
    int size = tensor.rows() * tensor.columns();
    float[] chunk = new float[Math.min(size, CHUNK_FLOATS)];
    int bits = 0;
    for (int first = 0, count; first < size && (short) bits == 0; first += count) {
      count = Math.min(chunk.length, size - first);
      tensor.read(first, count, chunk);
      for (int i = 0; i < count; i++) {
        bits |= Float.floatToRawIntBits(chunk[i]);
      }
    }
    return (short) bits == 0;
  }

  private static void write(
      Path file,
      Map<String, ? extends TensorSource> tensors,
      Set<String> matrices,
      Map<String, String> metadata,
      Set<String> halved)
      throws IOException {
    if (tensors.containsKey(METADATA)) {
      throw new IllegalArgumentException("safetensors reserves the name " + METADATA);
    }
    ObjectNode header = JSON.createObjectNode();
    if (!metadata.isEmpty()) {
      header.set(METADATA, JSON.valueToTree(metadata));
    }
    long offset = 0;
    for (var entry : tensors.entrySet()) {
      TensorSource tensor = entry.getValue();
      boolean half = halved.contains(entry.getKey());
      ObjectNode described = header.putObject(entry.getKey()).put("dtype", half ? "BF16" : "F32");
      var shape = described.putArray("shape");
      boolean vector = tensor.rows() == 1 && !matrices.contains(entry.getKey());
      (vector ? shape : shape.add(tensor.rows())).add(tensor.columns());
      long end = offset + (half ? 2L : 4L) * tensor.rows() * tensor.columns();
      described.putArray("data_offsets").add(offset).add(end);
      offset = end;
    }
    byte[] text = JSON.writeValueAsBytes(header);
    byte[] padded = Arrays.copyOf(text, Math.ceilDiv(text.length, 8) * 8);
    Arrays.fill(padded, text.length, padded.length, (byte) ' ');
    try (FileChannel out = FileChannel.open(file, CREATE, TRUNCATE_EXISTING, WRITE)) {
      drain(
          ByteBuffer.allocate(8 + padded.length)
              .order(LITTLE_ENDIAN)
              .putLong(padded.length)
              .put(padded)
              .flip(),
          out);
      ByteBuffer chunk = ByteBuffer.allocateDirect(4 * CHUNK_FLOATS).order(LITTLE_ENDIAN);
      float[] values = new float[CHUNK_FLOATS];
      for (var entry : tensors.entrySet()) {
        int size = entry.getValue().rows() * entry.getValue().columns();
        for (int first = 0, count; first < size; first += count) {
          count = Math.min(CHUNK_FLOATS, size - first);
          entry.getValue().read(first, count, values);
          chunk.clear();
          if (halved.contains(entry.getKey())) {
            for (int i = 0; i < count; i++) {
              chunk.putShort((short) (Float.floatToRawIntBits(values[i]) >>> 16));
            }
            drain(chunk.flip(), out);
          } else {
            chunk.asFloatBuffer().put(values, 0, count);
            drain(chunk.limit(4 * count), out);
          }
        }
      }
    }
  }

  private static void drain(ByteBuffer bytes, FileChannel out) throws IOException {
    while (bytes.hasRemaining()) {
      out.write(bytes);
    }
  }

  /** Reads every tensor as F32. It never takes more memory than twice the file's size. */
  public static Map<String, HostTensor> read(Path file) throws IOException {
    try (Mapped mapped = open(file)) {
      if (!mapped.others().isEmpty()) {
        throw new Damaged(file, "a tensor has another type, or more than two dimensions");
      }
      Map<String, HostTensor> tensors = new LinkedHashMap<>();
      mapped.tensors().forEach((name, tensor) -> tensors.put(name, tensor.toHost()));
      return tensors;
    }
  }

  /** Maps a file, and reads nothing but its header. */
  @SuppressWarnings("MustBeClosedChecker") // The result closes the arena.
  public static Mapped open(Path file) throws IOException {
    var contents = new FileContents(file);
    Arena arena = Arena.ofShared();
    try (FileChannel in = FileChannel.open(file)) {
      return index(
          file,
          in.map(FileChannel.MapMode.READ_ONLY, 0, in.size(), arena),
          contents,
          new Mapped(arena));
    } catch (IOException | RuntimeException e) {
      arena.close();
      throw e;
    }
  }

  private static Mapped index(Path file, MemorySegment bytes, FileContents contents, Mapped found)
      throws IOException {
    long length = bytes.byteSize() < 8 ? -1 : bytes.get(LONG, 0);
    if (length < 2 || length > Math.min(MAX_HEADER_BYTES, bytes.byteSize() - 8)) {
      throw new Damaged(file, "the length of its header is wrong");
    }
    MemorySegment data = bytes.asSlice(8 + length);
    long unclaimed = data.byteSize();
    for (var entry : header(file, bytes.asSlice(8, length)).properties()) {
      if (!entry.getKey().equals(METADATA)) {
        MemorySegment own = bytesOf(file, entry.getValue(), data, unclaimed);
        unclaimed -= own.byteSize();
        long offset = own.address() - bytes.address();
        StoredTensor tensor =
            matrix(
                file, entry.getValue(), own, () -> contents.id(bytes).map(id -> id + "+" + offset));
        if (tensor == null) {
          found.others.add(entry.getKey());
        } else {
          found.tensors.put(entry.getKey(), tensor);
        }
      }
    }
    if (unclaimed != 0) {
      throw new Damaged(file, "its header does not account for its size");
    }
    return found;
  }

  private static JsonNode header(Path file, MemorySegment text) throws IOException {
    try {
      if (JSON.readTree(text.toArray(JAVA_BYTE)) instanceof ObjectNode header) {
        return header;
      }
    } catch (JsonProcessingException | CharConversionException e) {
      // Reported below.
    }
    throw new Damaged(file, "its header is not a JSON object");
  }

  /** A tensor's bytes, within the file and within what other tensors have left of it. */
  private static MemorySegment bytesOf(
      Path file, JsonNode described, MemorySegment data, long unclaimed) throws Damaged {
    long start = described.path("data_offsets").path(0).asLong(-1);
    long end = described.path("data_offsets").path(1).asLong(-1);
    if (start < 0 || end < start || end > data.byteSize() || end - start > unclaimed) {
      throw new Damaged(file, "a tensor's offsets do not fit the file");
    }
    return data.asSlice(start, end - start);
  }

  /** Null for a tensor of another type, or of more than two dimensions. */
  private static @Nullable StoredTensor matrix(
      Path file, JsonNode described, MemorySegment bytes, Supplier<Optional<String>> id)
      throws Damaged {
    JsonNode shape = described.path("shape");
    if (!shape.isArray() || !described.path("dtype").isTextual()) {
      throw new Damaged(file, "a tensor has no shape, or no type");
    }
    StoredTensor.Type type = TYPES.get(described.path("dtype").asText());
    if (type == null || shape.size() > 2) {
      return null;
    }
    int rows = shape.size() == 2 ? dimension(shape.get(0)) : 1;
    int columns = shape.isEmpty() ? 1 : dimension(shape.get(shape.size() - 1));
    long count = (long) rows * columns;
    if (rows < 0
        || columns < 0
        || count > Integer.MAX_VALUE - 8
        || bytes.byteSize() != count * type.bytes()) {
      throw new Damaged(file, "a tensor's shape does not fit its offsets");
    }
    return new StoredTensor(type, rows, columns, bytes, id);
  }

  private static int dimension(JsonNode size) {
    return size.isInt() ? size.intValue() : -1;
  }
}
