package trellis.nmt.huggingface;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import trellis.engine.Adapters;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.kernels.TensorSource;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.MergedWeights;
import trellis.nmt.families.Config;
import trellis.nmt.families.Families;
import trellis.nmt.families.TensorNames;
import trellis.nmt.shape.ModelShape;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;

/**
 * Writes a run's adapters alone, as a folder that PEFT loads onto the model that was fine-tuned.
 */
public record PeftExport(Config parent, MergedWeights weights) {
  /** Refuses a run that has no adapters, or whose parent Transformers does not know. */
  public static PeftExport of(Checkpoint model) {
    if (!(model.weights() instanceof MergedWeights merged)) {
      throw new InputException(
          model.origin() + " has no adapters: it was trained without --lora-rank");
    }
    return new PeftExport(
        model
            .spec()
            .settings()
            .config()
            .orElseThrow(
                () ->
                    new InputException(
                        model.origin()
                            + " was not fine-tuned from a Hugging Face model, so leave out"
                            + " --adapter")),
        merged);
  }

  /** Fills an empty folder. */
  public void writeTo(Path folder) throws IOException {
    ModelShape shape = Families.shape(parent);
    Map<String, HostTensor> ours = weights.adapters().tensors();
    Map<String, TensorSource> theirs = new LinkedHashMap<>();
    Set<String> modules = new TreeSet<>();
    for (TensorNames.Link link : Families.of(parent).tensors(shape).links()) {
      String layer = link.ours().replaceFirst("weight$", "");
      HostTensor a = ours.get(layer + Adapters.A);
      HostTensor b = ours.get(layer + Adapters.B);
      if (a == null || b == null) {
        continue;
      }
      // Products that we make at once, such as Q, K and V, share their A and have rows of B each.
      int first = 0;
      for (TensorNames.Part part : link.theirs()) {
        String module = part.name().replaceFirst("\\.weight$", "");
        modules.add(module.substring(module.lastIndexOf('.') + 1));
        theirs.put("base_model.model." + module + ".lora_A.weight", a);
        theirs.put(
            "base_model.model." + module + ".lora_B.weight",
            Joined.slice(b, first, part.rows(), a.rows()));
        first += part.rows() * a.rows();
      }
    }
    Safetensors.write(
        folder.resolve("adapter_model.safetensors"),
        theirs,
        theirs.keySet(),
        Map.of("format", "pt"));
    Map<String, Object> settings = new LinkedHashMap<>();
    settings.put("peft_type", "LORA");
    settings.put("task_type", shape.isLanguageModel() ? "CAUSAL_LM" : "SEQ_2_SEQ_LM");
    settings.put("r", weights.lora().rank());
    settings.put("lora_alpha", weights.lora().alphaOrDefault());
    settings.put("target_modules", modules);
    Files.write(folder.resolve("adapter_config.json"), TokenizerFiles.toJson(settings));
  }
}
