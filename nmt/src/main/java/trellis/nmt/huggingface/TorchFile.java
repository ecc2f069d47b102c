package trellis.nmt.huggingface;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static trellis.nmt.huggingface.Pickle.as;
import static trellis.nmt.huggingface.Pickle.at;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import trellis.engine.StoredTensor;
import trellis.kernels.TensorSource;
import trellis.nmt.huggingface.Pickle.Call;
import trellis.nmt.huggingface.Pickle.Global;
import trellis.nmt.huggingface.Pickle.Reference;
import trellis.text.InputException;

/**
 * The vectors and matrices of floats in a file of {@code torch.save}. That is a zip of a pickle and
 * its storages or, before PyTorch 1.6, five pickles and then each storage after its length.
 */
final class TorchFile {
  private static final String TENSOR = "torch._utils._rebuild_tensor_v2";
  private static final String PARAMETER = "torch._utils._rebuild_parameter";
  private static final Map<String, StoredTensor.Type> FLOATS =
      Map.of(
          "torch.FloatStorage", StoredTensor.Type.F32,
          "torch.HalfStorage", StoredTensor.Type.F16,
          "torch.BFloat16Storage", StoredTensor.Type.BF16);
  private static final Map<String, Integer> OTHER_SIZES =
      Map.of(
          "torch.DoubleStorage", 8,
          "torch.LongStorage", 8,
          "torch.IntStorage", 4,
          "torch.ByteStorage", 1,
          "torch.BoolStorage", 1);
  private static final int MAX_PICKLE_BYTES = 16 << 20;
  private static final long NO_CRC = 0;

  private final Path file;
  private final MemorySegment bytes;
  private final Set<String> allowed = new HashSet<>(Set.of(TENSOR, PARAMETER, Pickle.DICTIONARY));
  private final Map<String, Storage> storages = new HashMap<>();

  private TorchFile(Path file, MemorySegment bytes) {
    this.file = file;
    this.bytes = bytes;
    allowed.addAll(FLOATS.keySet());
    allowed.addAll(OTHER_SIZES.keySet());
  }

  /** Maps a file. Its tensors can be read while the arena lives. */
  static Map<String, TensorSource> open(Path file, Arena arena) throws IOException {
    try (FileChannel in = FileChannel.open(file)) {
      var reader = new TorchFile(file, in.map(FileChannel.MapMode.READ_ONLY, 0, in.size(), arena));
      ByteBuffer start = head(reader.bytes);
      boolean zipped = start.remaining() >= 2 && start.get(0) == 'P' && start.get(1) == 'K';
      Map<String, TensorSource> tensors = new LinkedHashMap<>();
      (zipped ? reader.zipped() : reader.legacy(start))
          .forEach((name, arguments) -> reader.add(name, arguments, tensors));
      return tensors;
    } catch (IllegalArgumentException e) {
      throw new InputException(file + " cannot be used: " + e.getMessage());
    }
  }

  private static ByteBuffer head(MemorySegment bytes) {
    return bytes.asSlice(0, Math.min(bytes.byteSize(), MAX_PICKLE_BYTES)).asByteBuffer();
  }

  private Map<String, List<?>> zipped() {
    try (ZipFile zip = ZipFile.builder().setPath(file).get()) {
      for (ZipArchiveEntry entry : Collections.list(zip.getEntries())) {
        if (entry.getMethod() != ZipEntry.STORED) {
          throw new IllegalArgumentException("it is compressed, which torch.save never does");
        }
        storages.put(
            entry.getName().replaceFirst("^[^/]*/(data/)?", ""),
            new Storage(slice(entry.getDataOffset(), entry.getSize()), entry.getCrc()));
      }
    } catch (IOException e) {
      throw new IllegalArgumentException("its zip is damaged or cut short", e);
    }
    MemorySegment pickle = as(Storage.class, storages.get("data.pkl")).verified();
    return tensorsIn(Pickle.read(head(pickle), allowed));
  }

  private Map<String, List<?>> legacy(ByteBuffer pickles) {
    for (int header = 0; header < 3; header++) {
      Pickle.read(pickles, allowed); // The magic number, the version and the system.
    }
    Map<String, List<?>> tensors = tensorsIn(Pickle.read(pickles, allowed));
    Map<String, Integer> sizes = new HashMap<>();
    for (List<?> tensor : tensors.values()) {
      StoredTensor.Type type = FLOATS.get(typeOf(tensor));
      sizes.put(
          keyOf(tensor),
          type != null ? type.bytes() : as(Integer.class, OTHER_SIZES.get(typeOf(tensor))));
    }
    List<?> keys = as(List.class, Pickle.read(pickles, allowed));
    long at = pickles.position();
    for (Object key : keys) {
      int size = as(Integer.class, sizes.get(as(String.class, key)));
      long count = slice(at, Long.BYTES).asByteBuffer().order(LITTLE_ENDIAN).getLong();
      MemorySegment data = slice(at + Long.BYTES, Math.min(count, bytes.byteSize()) * size);
      storages.put((String) key, new Storage(data, NO_CRC));
      at += Long.BYTES + data.byteSize();
    }
    return tensors;
  }

  private MemorySegment slice(long start, long length) {
    if (start < 0 || length < 0 || length > bytes.byteSize() - start) {
      throw new IllegalArgumentException("it is cut short");
    }
    return bytes.asSlice(start, length);
  }

  /** Each tensor's storage, offset, sizes and strides. */
  private static Map<String, List<?>> tensorsIn(Object dictionary) {
    List<Object> items = as(Call.class, dictionary).items();
    Map<String, List<?>> tensors = new LinkedHashMap<>();
    for (int i = 0; i < items.size(); i += 2) {
      if (at(items, i + 1, Object.class) instanceof Call value) {
        Call call =
            value.function().equals(PARAMETER) ? at(value.arguments(), 0, Call.class) : value;
        if (call.function().equals(TENSOR)) {
          tensors.put(at(items, i, String.class), call.arguments());
        }
      }
    }
    return tensors;
  }

  private static String typeOf(List<?> tensor) {
    return at(at(tensor, 0, Reference.class).parts(), 1, Global.class).name();
  }

  private static String keyOf(List<?> tensor) {
    return at(at(tensor, 0, Reference.class).parts(), 2, String.class);
  }

  private void add(String name, List<?> tensor, Map<String, TensorSource> tensors) {
    StoredTensor.Type type = FLOATS.get(typeOf(tensor));
    List<?> sizes = at(tensor, 2, List.class);
    List<?> strides = at(tensor, 3, List.class);
    if (type == null || sizes.isEmpty() || sizes.size() > 2) {
      return;
    }
    int last = sizes.size() - 1;
    var view =
        new View(
            as(Storage.class, storages.get(keyOf(tensor))),
            type,
            at(tensor, 1, Long.class),
            last == 0 ? 1 : small(sizes, 0),
            small(sizes, last),
            small(strides, 0),
            small(strides, last));
    if (view.rows() > 0 && view.columns() > 0) {
      long held = view.storage().data.byteSize() / type.bytes();
      long count = (long) view.rows() * view.columns();
      if (view.offset() < 0
          || view.offset() > held
          || count > Math.min(held, Integer.MAX_VALUE - 8)
          || view.indexOf((int) count - 1) >= held) {
        throw new IllegalArgumentException(name + " lies outside its storage");
      }
      tensors.put(name, view);
    }
  }

  private static int small(List<?> numbers, int index) {
    long number = at(numbers, index, Long.class);
    if (number < 0 || number > Integer.MAX_VALUE) {
      throw Pickle.damaged();
    }
    return (int) number;
  }

  /** Bytes that tensors may share. Their checksum is tested when they are first read. */
  private final class Storage {
    private final MemorySegment data;
    private long expected;

    Storage(MemorySegment data, long expected) {
      this.data = data;
      this.expected = expected;
    }

    synchronized MemorySegment verified() {
      if (expected != NO_CRC) {
        var crc = new CRC32();
        byte[] chunk = new byte[1 << 16];
        for (long at = 0; at < data.byteSize(); at += chunk.length) {
          int length = (int) Math.min(chunk.length, data.byteSize() - at);
          MemorySegment.copy(data, at, MemorySegment.ofArray(chunk), 0, length);
          crc.update(chunk, 0, length);
        }
        if (crc.getValue() != expected) {
          throw new InputException(file + " is damaged: a checksum does not match");
        }
        expected = NO_CRC;
      }
      return data;
    }
  }

  private record View(
      Storage storage,
      StoredTensor.Type type,
      long offset,
      int rows,
      int columns,
      long rowStride,
      long columnStride)
      implements TensorSource {
    long indexOf(int element) {
      return offset + element / columns * rowStride + element % columns * columnStride;
    }

    @Override
    public void read(int first, int count, float[] into) {
      MemorySegment data = storage.verified();
      if (columnStride == 1 && (rows == 1 || rowStride == columns)) {
        readRun(data, first, count, into);
        return;
      }
      float[] one = new float[1];
      for (int i = 0; i < count; i++) {
        readRun(data, first + i, 1, one);
        into[i] = one[0];
      }
    }

    private void readRun(MemorySegment data, int first, int count, float[] into) {
      new StoredTensor(type, 1, count, data.asSlice(indexOf(first) * type.bytes()))
          .read(0, count, into);
    }
  }
}
