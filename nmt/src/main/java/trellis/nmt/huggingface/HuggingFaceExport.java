package trellis.nmt.huggingface;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.engine.Safetensors;
import trellis.kernels.TensorSource;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.families.Config;
import trellis.nmt.families.FairseqFamily;
import trellis.nmt.families.Families;
import trellis.nmt.families.Family;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.SpecialIds;

/**
 * Writes a model without templates as a folder that Transformers and CTranslate2's converter load.
 */
public final class HuggingFaceExport {

  private static final int MAX_LENGTH = 512;

  private final Checkpoint model;
  private final ModelShape shape;
  private final @Nullable Config published;
  private final Family family;
  private final ExportedTokens tokens;

  /** Refuses a model that the format cannot express. */
  public HuggingFaceExport(Checkpoint model) {
    this.model = model;
    shape = model.spec().shape();
    published = model.spec().settings().config().orElse(null);
    family = published == null ? Families.expressing(shape) : Families.of(published);
    ModelSettings.Switches switches = model.spec().settings().switches();
    refuse(model.takesTemplates(), "--system st-nmt");
    refuse(model.spec().settings().decoderOnly(), "--system lm from nothing");
    refuse(
        model.spec().attention() != null && model.spec().attention().hasOwnDefinition(),
        "an --attention that has its own definition");
    refuse(
        switches.activation().isGated(),
        "--activation " + switches.activation().name().toLowerCase(Locale.ROOT));
    refuse(switches.norm() == NormSpec.Kind.RMS, "--norm rms");
    refuse(switches.positions() == ModelSettings.Positions.ROPE, "--positions rope");
    refuse(switches.positions() == ModelSettings.Positions.NONE, "--positions none");
    refuse(switches.copy(), "--copy");
    refuse(switches.qkNorm(), "--qk-norm");
    refuse(
        switches.kvHeads() > 0 && switches.kvHeads() != shape.decoder().attention().heads(),
        "--kv-heads");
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
    model.weights().use(ours -> writeTensors(folder.resolve("model.safetensors"), ours));
    Map<String, byte[]> files = new HashMap<>(tokens.files());
    Map<String, Object> ids = specialIds();
    files.put(Config.GENERATION, TokenizerFiles.toJson(generation(ids)));
    files.put(Config.MODEL, TokenizerFiles.toJson(config(ids)));
    for (var file : files.entrySet()) {
      Files.write(folder.resolve(file.getKey()), file.getValue());
    }
  }

  private void writeTensors(Path file, Map<String, ? extends TensorSource> ours) {
    Map<String, TensorSource> theirs = new LinkedHashMap<>();
    new ExportedTensors(family, shape, tokens, ours).addTo(theirs);
    try {
      Safetensors.write(file, theirs, Set.of(FairseqFamily.LOGITS_BIAS), Map.of("format", "pt"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Map<String, Object> specialIds() {
    Map<String, Object> ids = new LinkedHashMap<>();
    List<Integer> ends = shape.ids().ends().stream().map(tokens::rowOf).toList();
    ids.put("eos_token_id", ends.size() == 1 ? ends.getFirst() : ends);
    if (family instanceof FairseqFamily fairseq) {
      ids.put("pad_token_id", tokens.padding());
      ids.put("forced_eos_token_id", ends.getFirst());
      ids.put(
          "decoder_start_token_id",
          fairseq.startsFromPadding() ? tokens.padding() : tokens.rowOf(shape.ids().start()));
    } else {
      ids.put(
          shape.isLanguageModel() ? "bos_token_id" : "decoder_start_token_id", shape.ids().start());
      if (shape.ids().pad() != SpecialIds.NONE) {
        ids.put("pad_token_id", shape.ids().pad());
      }
    }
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
    Map<String, Object> fields = new LinkedHashMap<>();
    if (family instanceof FairseqFamily fairseq) {
      fields.putAll(fairseq.describe(shape));
    } else if (published != null) {
      published
          .without("torch_dtype")
          .with("dtype", "float32")
          .fields()
          .properties()
          .forEach(field -> fields.put(field.getKey(), field.getValue()));
    }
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
    if (family instanceof FairseqFamily) {
      fields.put("max_length", MAX_LENGTH);
      fields.put("suppress_tokens", tokens.unwritten(shape.ids()));
    }
    return fields;
  }
}
