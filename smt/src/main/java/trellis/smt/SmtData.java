package trellis.smt;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The files that a statistical system is trained on.
 *
 * @param links the user's own alignment of the training text, which must then be tokenised
 * @param lmTexts target-language texts, each of which gives one more language model
 * @param arpaModels further language models, ready made
 */
public record SmtData(
    Split train,
    Split valid,
    @Nullable Split test,
    @Nullable Path links,
    List<Path> lmTexts,
    List<Path> arpaModels) {

  /**
   * A source text and its translations. Training uses only the first of those.
   *
   * @param trees the source's parses, if the run is not to parse it
   */
  public record Split(Path source, List<Path> references, @Nullable Path trees) {
    public Split {
      if (references.isEmpty()) {
        throw new IllegalArgumentException(source + " needs a translation");
      }
      references = List.copyOf(references);
    }

    public Split(Path source, Path target) {
      this(source, List.of(target), null);
    }
  }

  static final String TRAIN = "train";
  static final String VALID = "valid";

  public SmtData {
    lmTexts = List.copyOf(lmTexts);
    arpaModels = List.copyOf(arpaModels);
  }

  public SmtData(Split train, Split valid, @Nullable Split test) {
    this(train, valid, test, null, List.of(), List.of());
  }

  /** The sets that are scored, by name. */
  Map<String, Split> heldOut() {
    var splits = new LinkedHashMap<>(Map.of(VALID, valid));
    if (test != null) {
      splits.put("test", test);
    }
    return splits;
  }

  /** The training set comes last, so that a fault in another shows before it is parsed. */
  Map<String, Split> splits() {
    var splits = new LinkedHashMap<>(heldOut());
    splits.put(TRAIN, train);
    return splits;
  }
}
