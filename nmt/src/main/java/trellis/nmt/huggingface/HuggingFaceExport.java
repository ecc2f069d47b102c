package trellis.nmt.huggingface;

import static trellis.nmt.huggingface.TensorNames.EMBEDDING;
import static trellis.nmt.huggingface.TensorNames.LOGITS_BIAS;
import static trellis.nmt.huggingface.TensorNames.SOURCE_POSITIONS;
import static trellis.nmt.huggingface.TensorNames.TARGET_POSITIONS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.TensorSource;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.model.Conventions;
import trellis.nmt.model.ModelShape;
import trellis.nmt.model.Switches;
import trellis.nmt.model.Transformer;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.Vocabulary;

/** Writes a plain Transformer as a folder that Transformers and CTranslate2's converter load. */
public final class HuggingFaceExport {
  /** The bias of a token that is never to be written. */
  private static final float NEVER = -10_000;

  private static final int MAX_LENGTH = 512;

  private final Checkpoint model;
  private final ModelShape shape;
  private final Family family;
  private final ExportedTokens tokens;

  /** Refuses a model that the format cannot express. */
  public HuggingFaceExport(Checkpoint model) {
    this.model = model;
    shape = model.spec().shape();
    family = Family.of(shape);
    Switches switches = shape.switches();
    refuse(model.takesTemplates(), "--system st-nmt");
    refuse(
        model.spec().attention() != null && model.spec().attention().hasOwnDefinition(),
        "an --attention that has its own definition");
    refuse(switches.activation() == Switches.Activation.SWIGLU, "--activation swiglu");
    refuse(switches.norm() == Switches.Norm.RMS, "--norm rms");
    refuse(switches.positions() == Switches.Positions.ROPE, "--positions rope");
    refuse(switches.copy(), "--copy");
    refuse(switches.qkNorm(), "--qk-norm");
    refuse(shape.keyWidth() != shape.width(), "--kv-heads");
    tokens = ExportedTokens.of(model.codec());
  }

  private void refuse(boolean used, String what) {
    if (used) {
      throw new InputException(
          "%s was trained with %s, which no model of Transformers' can express; --format trellis keeps it"
              .formatted(model.origin(), what));
    }
  }

  /** What its user should know, if anything. */
  public List<String> notes() {
    return tokens.notes();
  }

  /** Fills an empty folder. */
  public void writeTo(Path folder) throws IOException {
    Map<String, HostTensor> tensors = new LinkedHashMap<>();
    model.weights().use(ours -> convert(ours, tensors));
    Safetensors.write(
        folder.resolve("model.safetensors"),
        tensors,
        Set.of(LOGITS_BIAS.theirs()),
        Map.of("format", "pt"));
    Map<String, byte[]> files = new HashMap<>(tokens.files());
    Map<String, Object> ids = specialIds();
    files.put(Config.GENERATION, TokenizerFiles.toJson(generation(ids)));
    files.put(Config.MODEL, TokenizerFiles.toJson(config(ids)));
    for (var file : files.entrySet()) {
      Files.write(folder.resolve(file.getKey()), file.getValue());
    }
  }

  /** CTranslate2 starts these from padding, whatever the settings say. */
  private boolean startsFromPadding() {
    return family == Family.MARIAN || family == Family.PEGASUS;
  }

  private Map<String, Object> specialIds() {
    Map<String, Object> ids = new LinkedHashMap<>();
    int end = tokens.rowOf(Vocabulary.EOS);
    ids.put("pad_token_id", tokens.padding());
    ids.put("eos_token_id", end);
    ids.put("forced_eos_token_id", end);
    ids.put(
        "decoder_start_token_id",
        startsFromPadding() ? tokens.padding() : tokens.rowOf(shape.conventions().begin()));
    return ids;
  }

  private Map<String, Object> config(Map<String, Object> ids) {
    ModelSpec spec = model.spec();
    Languages languages = model.codec().languages();
    Map<String, Object> own = new LinkedHashMap<>();
    own.put("source_lang", languages.source());
    own.put("target_lang", languages.target());
    own.put("tokenized", languages.tokenized());
    own.put("longest_source", spec.longestSource());
    own.put("length_ratio", spec.lengthRatio());
    Map<String, Object> fields = Config.describe(shape);
    fields.put("vocab_size", tokens.idsOfRow().size());
    fields.putAll(ids);
    fields.put(Config.OWN, own);
    return fields;
  }

  private Map<String, Object> generation(Map<String, Object> ids) {
    Map<String, Object> fields = new LinkedHashMap<>(ids);
    for (int lead : model.codec().targetLead()) {
      fields.put("forced_bos_token_id", tokens.rowOf(lead));
    }
    fields.put("num_beams", model.search().beam());
    if (model.search().beam() > 1) {
      fields.put("length_penalty", model.search().lengthPenalty());
    }
    fields.put("max_length", MAX_LENGTH);
    fields.put("suppress_tokens", tokens.unwritten());
    return fields;
  }

  private void convert(Map<String, ? extends TensorSource> ours, Map<String, HostTensor> theirs) {
    for (TensorNames.Link link : TensorNames.of(shape)) {
      int size = link.rows() * link.columns();
      for (int i = 0; i < link.theirs().size(); i++) {
        float[] part = new float[size];
        named(ours, link.ours()).read(i * size, size, part);
        theirs.put(link.theirs().get(i), new HostTensor(link.rows(), link.columns(), part));
      }
    }
    HostTensor table = HostTensor.of(named(ours, EMBEDDING.ours()));
    HostTensor embedding = embedding(table);
    theirs.put(EMBEDDING.theirs(), embedding);
    if (family == Family.M2M100) {
      return;
    }
    theirs.put(LOGITS_BIAS.theirs(), bias(ours));
    HostTensor targetPositions = positions(ours, TARGET_POSITIONS);
    theirs.put(SOURCE_POSITIONS.theirs(), positions(ours, SOURCE_POSITIONS));
    theirs.put(TARGET_POSITIONS.theirs(), targetPositions);
    if (startsFromPadding()) {
      // CTranslate2 takes Marian's padding for zeros. So the first position brings our start.
      int width = shape.width();
      float scale = shape.conventions().scaledEmbedding() ? (float) Math.sqrt(width) : 1;
      for (int i = 0; i < width; i++) {
        targetPositions.values()[i] +=
            scale * table.values()[shape.conventions().begin() * width + i];
        embedding.values()[tokens.padding() * width + i] = 0;
      }
    }
  }

  /** A row that stands for several of our ids gets the mean of theirs. */
  private HostTensor embedding(HostTensor table) {
    int width = shape.width();
    List<int[]> rows = tokens.idsOfRow();
    float[] values = new float[rows.size() * width];
    for (int row = 0; row < rows.size(); row++) {
      for (int id : rows.get(row)) {
        for (int i = 0; i < width; i++) {
          values[row * width + i] += table.values()[id * width + i] / rows.get(row).length;
        }
      }
    }
    return new HostTensor(rows.size(), width, values);
  }

  private HostTensor bias(Map<String, ? extends TensorSource> ours) {
    float[] stored =
        shape.conventions().logitsBias()
            ? HostTensor.of(named(ours, LOGITS_BIAS.ours())).values()
            : new float[model.codec().vocabulary().size()];
    float[] bias = new float[tokens.idsOfRow().size()];
    for (int row = 0; row < bias.length; row++) {
      int[] ids = tokens.idsOfRow().get(row);
      boolean added = ids.length != 1 || tokens.rowOf(ids[0]) != row;
      bias[row] =
          added || (startsFromPadding() && row == tokens.padding()) ? NEVER : stored[ids[0]];
    }
    return new HostTensor(1, bias.length, bias);
  }

  private HostTensor positions(Map<String, ? extends TensorSource> ours, TensorNames.Pair names) {
    int width = shape.width();
    HostTensor table =
        shape.switches().positions() == Switches.Positions.LEARNED
            ? HostTensor.of(named(ours, names.ours()))
            : shape.conventions().sinusoids(width);
    int offset = family == Family.BART ? Conventions.FAIRSEQ_OFFSET : 0;
    float[] values = new float[(offset + Transformer.MAX_POSITIONS) * width];
    System.arraycopy(table.values(), 0, values, offset * width, table.values().length);
    return new HostTensor(values.length / width, width, values);
  }

  private static TensorSource named(Map<String, ? extends TensorSource> tensors, String name) {
    return Objects.requireNonNull(tensors.get(name), name);
  }
}
