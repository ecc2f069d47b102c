package trellis.nmt.huggingface;

import static trellis.nmt.huggingface.TensorNames.EMBEDDING;
import static trellis.nmt.huggingface.TensorNames.LOGITS_BIAS;
import static trellis.nmt.huggingface.TensorNames.SOURCE_POSITIONS;
import static trellis.nmt.huggingface.TensorNames.TARGET_POSITIONS;
import static trellis.nmt.model.Transformer.MAX_POSITIONS;
import static trellis.text.subword.ImportedPieces.NO_ROW;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Initializer;
import trellis.engine.layers.EmbeddingTable;
import trellis.kernels.TensorSource;
import trellis.nmt.huggingface.Joined.Stretch;
import trellis.nmt.model.Conventions;
import trellis.nmt.model.ModelShape;
import trellis.nmt.model.Switches.Positions;
import trellis.text.InputException;

/** A folder's tensors, as those of Trellis's model. */
record ImportedTensors(Path folder, Map<String, TensorSource> theirs) {
  /** The logit of an id that the model lacks. It adds nothing to a softmax in f32. */
  private static final float ABSENT = -100;

  /** Sinusoids that were computed in f32 are this near to exact ones. */
  private static final float ROUNDING = 1e-4f;

  private static final List<String> TIED =
      List.of(
          EMBEDDING.theirs(),
          "model.encoder.embed_tokens.weight",
          "model.decoder.embed_tokens.weight",
          "lm_head.weight");

  /**
   * Whether it stores positions that are not the sinusoids, which must then be kept as they are.
   */
  boolean hasOwnPositions(int width) {
    float[] sinusoids = Conventions.OWN.sinusoids(width).values();
    for (TensorNames.Pair names : List.of(SOURCE_POSITIONS, TARGET_POSITIONS)) {
      TensorSource table = find(names.theirs());
      float[] stored = table == null ? new float[0] : HostTensor.of(table).values();
      for (int i = 0; i < Math.min(stored.length, sinusoids.length); i++) {
        if (Math.abs(stored[i] - sinusoids[i]) > ROUNDING) {
          return true;
        }
      }
    }
    return false;
  }

  /**
   * The model's tensors by our names.
   *
   * @param rowOfId for each of our ids, its row among the model's {@code rows}
   */
  Map<String, TensorSource> ours(ModelShape shape, int[] rowOfId, int rows) {
    if (find("model.encoder.layers." + shape.encoderLayers() + ".fc1.weight") != null
        || find("model.decoder.layers." + shape.decoderLayers() + ".fc1.weight") != null) {
      throw new InputException(folder + " has weights for more layers than its config.json names");
    }
    Map<String, TensorSource> ours = new HashMap<>();
    for (TensorNames.Link link : TensorNames.of(shape)) {
      List<Stretch> parts =
          link.theirs().stream()
              .map(name -> Stretch.whole(require(name, link.rows(), link.columns())))
              .toList();
      ours.put(
          link.ours(),
          link.rows() == 1
              ? new Joined(1, parts.size() * link.columns(), parts)
              : new Joined(parts.size() * link.rows(), link.columns(), parts));
    }
    ours.put(EMBEDDING.ours(), embedding(tiedTable(rows, shape.width()), rowOfId));
    if (shape.conventions().logitsBias()) {
      ours.put(LOGITS_BIAS.ours(), bias(rowOfId, rows));
    }
    if (shape.switches().positions() == Positions.LEARNED) {
      for (TensorNames.Pair names : List.of(SOURCE_POSITIONS, TARGET_POSITIONS)) {
        ours.put(names.ours(), positions(names.theirs(), shape));
      }
    }
    return ours;
  }

  /** The one table, which a file may hold under any of its names, or several. */
  private TensorSource tiedTable(int rows, int width) {
    List<String> stored = TIED.stream().filter(name -> find(name) != null).toList();
    TensorSource table =
        require(stored.isEmpty() ? TIED.getFirst() : stored.getFirst(), rows, width);
    for (String name : stored.subList(1, stored.size())) {
      if (!Arrays.equals(middleRow(table), middleRow(require(name, rows, width)))) {
        throw new InputException(
            folder + " is not supported: its " + name + " is not tied to the other embeddings");
      }
    }
    return table;
  }

  private static float[] middleRow(TensorSource table) {
    float[] row = new float[table.columns()];
    table.read(table.rows() / 2 * row.length, row.length, row);
    return row;
  }

  /** The padding is drawn at random, since templates' labels may come to have those rows. */
  private static TensorSource embedding(TensorSource table, int[] rowOfId) {
    int width = table.columns();
    int padded = EmbeddingTable.paddedRows(rowOfId.length);
    var zeros = new HostTensor(1, width, new float[width]);
    List<Stretch> rows = new ArrayList<>();
    for (int row : rowOfId) {
      rows.add(row == NO_ROW ? Stretch.whole(zeros) : new Stretch(table, row * width, width));
    }
    float[] padding = new float[(padded - rowOfId.length) * width];
    Initializer.normal(1 / Math.sqrt(width)).fill(padding, new SplittableRandom(0));
    rows.add(Stretch.whole(new HostTensor(1, padding.length, padding)));
    return new Joined(padded, width, Stretch.merged(rows));
  }

  private TensorSource bias(int[] rowOfId, int rows) {
    float[] stored =
        find(LOGITS_BIAS.theirs()) == null
            ? new float[rows]
            : HostTensor.of(require(LOGITS_BIAS.theirs(), 1, rows)).values();
    float[] bias = new float[EmbeddingTable.paddedRows(rowOfId.length)];
    for (int id = 0; id < rowOfId.length; id++) {
      bias[id] = rowOfId[id] == NO_ROW ? ABSENT : Math.max(ABSENT, stored[rowOfId[id]]);
    }
    return new HostTensor(1, bias.length, bias);
  }

  /** Past the stored table, Marian's positions are sinusoids, and BART's repeat the last. */
  private TensorSource positions(String name, ModelShape shape) {
    int width = shape.width();
    boolean learnt = Family.of(shape) == Family.BART;
    HostTensor table = Conventions.OWN.sinusoids(width);
    TensorSource found = find(name);
    if (found != null || learnt) {
      int offset = learnt ? Conventions.FAIRSEQ_OFFSET : 0;
      int rows = found == null ? MAX_POSITIONS : Math.max(1, found.rows() - offset);
      float[] stored = HostTensor.of(require(name, offset + rows, width)).values();
      for (int row = 0; row < (learnt ? MAX_POSITIONS : Math.min(rows, MAX_POSITIONS)); row++) {
        int from = offset + Math.min(row, rows - 1);
        System.arraycopy(stored, from * width, table.values(), row * width, width);
      }
    }
    return table;
  }

  /** A model that was saved without its output layer has no prefix on its names. */
  private @Nullable TensorSource find(String name) {
    return Stream.of(name, name.replaceFirst("^model\\.", ""))
        .map(theirs::get)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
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
    return tensor;
  }
}
