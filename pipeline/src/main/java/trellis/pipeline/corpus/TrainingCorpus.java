package trellis.pipeline.corpus;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The text that a run of any system learns from and is scored on. */
public record TrainingCorpus(
    Languages languages, CorpusSplit train, CorpusSplit valid, @Nullable CorpusSplit test) {
  /** The sets that are scored. */
  public List<CorpusSplit> heldOut() {
    return test == null ? List.of(valid) : List.of(valid, test);
  }

  /** The training set, and then the others. */
  public List<CorpusSplit> splits() {
    return Stream.concat(Stream.of(train), heldOut().stream()).toList();
  }

  /** The checksum of every file, by set and role. */
  public Map<String, Map<String, String>> checksums() {
    Map<String, Map<String, String>> sums = new TreeMap<>();
    splits().forEach(split -> sums.put(split.name(), split.checksums()));
    return sums;
  }

  /** The files of some sets. */
  public static List<InputFile> filesOf(List<CorpusSplit> splits) {
    return splits.stream().flatMap(split -> split.files().stream()).toList();
  }
}
