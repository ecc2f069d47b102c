package trellis.nmt.huggingface;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import trellis.engine.Safetensors;
import trellis.kernels.TensorSource;
import trellis.text.InputException;
import trellis.text.fetch.ModelFetcher;
import trellis.text.pretrained.TokenizerFiles;

/** The files that hold a folder's weights: safetensors or PyTorch's, one or in shards. */
record WeightFiles(List<Path> paths, boolean pickled) {
  static WeightFiles in(Path folder) {
    for (String name : ModelFetcher.WEIGHTS) {
      boolean pickled = name.endsWith(".bin");
      Path index = folder.resolve(name + ModelFetcher.INDEX);
      if (Files.exists(folder.resolve(name))) {
        return new WeightFiles(List.of(folder.resolve(name)), pickled);
      }
      if (Files.exists(index)) {
        return new WeightFiles(shards(index), pickled);
      }
    }
    throw new InputException(
        folder + " has no weights: neither " + String.join(" nor ", ModelFetcher.WEIGHTS));
  }

  private static List<Path> shards(Path index) {
    var names = new TreeSet<String>();
    for (JsonNode shard :
        TokenizerFiles.parseJson(index, TokenizerFiles.read(index)).path("weight_map")) {
      if (!shard.asText().matches("\\w[\\w.-]*")) {
        throw new InputException(index + " is damaged: a shard must be a file beside it");
      }
      names.add(shard.asText());
    }
    return names.stream().map(index::resolveSibling).toList();
  }

  /** Lends the tensors to some work, by their names in the files. */
  <T> T use(Function<Map<String, TensorSource>, T> work) {
    List<Safetensors.Mapped> opened = new ArrayList<>();
    try (Arena arena = Arena.ofShared()) {
      Map<String, TensorSource> tensors = new HashMap<>();
      for (Path path : paths) {
        requireWeights(path);
        if (pickled) {
          tensors.putAll(TorchFile.open(path, arena));
        } else {
          opened.add(Safetensors.open(path));
          tensors.putAll(opened.getLast().tensors());
        }
      }
      return work.apply(tensors);
    } catch (Safetensors.Damaged e) {
      throw new InputException(String.valueOf(e.getMessage()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      opened.forEach(Safetensors.Mapped::close);
    }
  }

  private static void requireWeights(Path path) throws IOException {
    if (!Files.isRegularFile(path)) {
      throw new InputException(path + ": no such file");
    }
    try (InputStream in = Files.newInputStream(path)) {
      TokenizerFiles.requireDownloaded(path, in.readNBytes(32));
    }
  }
}
