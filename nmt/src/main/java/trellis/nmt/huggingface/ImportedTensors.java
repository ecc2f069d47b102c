package trellis.nmt.huggingface;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Initializer;
import trellis.engine.layers.EmbeddingTable;
import trellis.kernels.TensorSource;
import trellis.nmt.families.FairseqFamily;
import trellis.nmt.families.Family;
import trellis.nmt.families.TensorNames;
import trellis.nmt.huggingface.Joined.Stretch;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;
import trellis.text.InputException;
import trellis.text.subword.ImportedPieces;

/** A folder's tensors, as those of Trellis's model. Nothing large is read until it is asked for. */
final class ImportedTensors {
  /** The logit of an id that the model lacks. It adds nothing to a softmax in f32. */
  private static final float ABSENT = -100;

  /** Sinusoids that were computed in f32 are this near to exact ones. */
  private static final float ROUNDING = 1e-4f;

  /** What a model that was saved inside another, or without its output layer, has or lacks. */
  private static final Pattern WRAPPERS = Pattern.compile("^(?:model\\.|language_model\\.)+");

  /** The tensors of layers that Transformers does not compute with either. */
  private static final Pattern UNUSED =
      Pattern.compile(
          "vision_tower\\..*|.*\\.inv_freq|.*EncDecAttention\\.relative_attention_bias.*");

  private final Path folder;
  private final Map<String, TensorSource> theirs = new HashMap<>();
  private final Set<String> taken = new HashSet<>();

  ImportedTensors(Path folder, Map<String, TensorSource> stored) {
    this.folder = folder;
    stored.forEach((name, tensor) -> theirs.put(unwrapped(name), tensor));
  }

  private static String unwrapped(String name) {
    return WRAPPERS.matcher(name).replaceFirst("");
  }

  /** Whether it stores positions that are not the sinusoids, and so must be kept as they are. */
  boolean hasOwnPositions(ModelShape shape) {
    float[] sinusoids = sinusoids(shape).values();
    for (var names : FairseqFamily.POSITIONS) {
      TensorSource table = find(names.getValue());
      float[] stored = table == null ? new float[0] : HostTensor.of(table).values();
      for (int i = 0; i < Math.min(stored.length, sinusoids.length); i++) {
        if (Math.abs(stored[i] - sinusoids[i]) > ROUNDING) {
          return true;
        }
      }
    }
    return false;
  }

  private static HostTensor sinusoids(ModelShape shape) {
    return new PositionSpec.Sinusoids(false).table(shape.maxPositions(), shape.width());
  }

  /**
   * The model's tensors by our names.
   *
   * @param rowOfId for each of our ids, its row among the model's {@code rows}
   */
  Map<String, TensorSource> ours(Family family, ModelShape shape, int[] rowOfId, int rows) {
    Map<String, TensorSource> ours = new HashMap<>();
    TensorNames names = family.tensors(shape);
    names.links().forEach(link -> ours.put(link.ours(), linked(link)));
    for (TensorNames.Table table : names.tables()) {
      // A tied table may be stored again under a later name, with values that nothing uses.
      String stored =
          table.theirs().stream()
              .filter(name -> find(name) != null)
              .findFirst()
              .orElse(table.theirs().getFirst());
      ours.put(table.ours(), embedding(require(stored, rows, shape.width()), rowOfId));
    }
    if (shape.embedding().output().biased()) {
      ours.put(
          shape.embedding().output().tied() ? "embedding.bias" : "output.bias",
          bias(rowOfId, rows));
    }
    if (family instanceof FairseqFamily fairseq
        && shape.decoder().positions() instanceof PositionSpec.Learned) {
      FairseqFamily.POSITIONS.forEach(
          name ->
              ours.put(name.getKey(), positions(name.getValue(), shape, fairseq.firstPosition())));
    }
    requireNoLayerIsLeft();
    return ours;
  }

  private TensorSource linked(TensorNames.Link link) {
    List<TensorSource> parts =
        link.theirs().stream()
            .map(part -> require(part.name(), part.rows(), part.columns()))
            .toList();
    TensorSource first = parts.getFirst();
    return switch (link.change()) {
      case PLUS_ONE -> Changes.plus(first, 1);
      case TRANSPOSED -> Changes.transposed(first);
      case NONE -> {
        List<Stretch> stretches = parts.stream().map(Stretch::whole).toList();
        yield parts.size() == 1
            ? first
            : first.rows() == 1
                ? new Joined(1, parts.stream().mapToInt(TensorSource::columns).sum(), stretches)
                : new Joined(
                    parts.stream().mapToInt(TensorSource::rows).sum(), first.columns(), stretches);
      }
    };
  }

  private void requireNoLayerIsLeft() {
    for (String name : new TreeSet<>(theirs.keySet())) {
      if (name.matches(".*\\b(layers|block)\\.\\d.*")
          && !taken.contains(name)
          && !UNUSED.matcher(name).matches()) {
        throw new InputException(
            folder
                + " has weights for more layers than its config.json names, or for other parts,"
                + " such as "
                + name);
      }
    }
  }

  /** The padding is drawn at random, since templates' labels may come to have those rows. */
  private static TensorSource embedding(TensorSource table, int[] rowOfId) {
    int width = table.columns();
    int padded = EmbeddingTable.paddedRows(rowOfId.length);
    var zeros = new Filler("zeros", new float[width]);
    List<Stretch> rows = new ArrayList<>();
    for (int first = 0, end = 1; first < rowOfId.length; first = end++) {
      if (rowOfId[first] == ImportedPieces.NO_ROW) {
        rows.add(Stretch.whole(zeros));
        continue;
      }
      while (end < rowOfId.length && rowOfId[end] == rowOfId[end - 1] + 1) {
        end++;
      }
      rows.add(new Stretch(table, rowOfId[first] * width, (end - first) * width));
    }
    float[] padding = new float[(padded - rowOfId.length) * width];
    Initializer.normal(1 / Math.sqrt(width)).fill(padding, new SplittableRandom(0));
    rows.add(Stretch.whole(new Filler("noise", padding)));
    return new Joined(padded, width, rows);
  }

  /** Values that no file holds. They have a name, so that a table with them can be cached. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Filler(String name, float[] values) implements TensorSource {
    @Override
    public int rows() {
      return 1;
    }

    @Override
    public int columns() {
      return values.length;
    }

    @Override
    public void read(int first, int count, float[] into) {
      System.arraycopy(values, first, into, 0, count);
    }

    @Override
    public Optional<String> contentId() {
      return Optional.of(name);
    }
  }

  private TensorSource bias(int[] rowOfId, int rows) {
    float[] stored =
        find(FairseqFamily.LOGITS_BIAS) == null
            ? new float[rows]
            : HostTensor.of(require(FairseqFamily.LOGITS_BIAS, 1, rows)).values();
    float[] bias = new float[EmbeddingTable.paddedRows(rowOfId.length)];
    for (int id = 0; id < rowOfId.length; id++) {
      bias[id] =
          rowOfId[id] == ImportedPieces.NO_ROW ? ABSENT : Math.max(ABSENT, stored[rowOfId[id]]);
    }
    return new HostTensor(1, bias.length, bias);
  }

  /** Past the stored table, Marian's positions are sinusoids, and BART's repeat the last. */
  private TensorSource positions(String name, ModelShape shape, int offset) {
    int width = shape.width();
    int most = shape.maxPositions();
    boolean learnt = offset > 0;
    HostTensor table = sinusoids(shape);
    TensorSource found = find(name);
    if (found != null || learnt) {
      int rows = found == null ? most : Math.max(1, found.rows() - offset);
      float[] stored = HostTensor.of(require(name, offset + rows, width)).values();
      for (int row = 0; row < (learnt ? most : Math.min(rows, most)); row++) {
        int from = offset + Math.min(row, rows - 1);
        System.arraycopy(stored, from * width, table.values(), row * width, width);
      }
    }
    return table;
  }

  private @Nullable TensorSource find(String name) {
    return theirs.get(unwrapped(name));
  }

  private TensorSource require(String name, int rows, int columns) {
    TensorSource tensor = find(name);
    if (tensor == null) {
      throw new InputException(folder + " lacks the tensor " + name + " in f32, f16 or bf16");
    }
    if (tensor.rows() != rows || tensor.columns() != columns) {
      throw new InputException(
          "%s does not fit its config.json: %s is [%d, %d], and should be [%d, %d]"
              .formatted(folder, name, tensor.rows(), tensor.columns(), rows, columns));
    }
    taken.add(unwrapped(name));
    return tensor;
  }
}
