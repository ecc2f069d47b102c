package trellis.nmt.checkpoint;

import java.util.List;
import trellis.nmt.data.SentenceFile;
import trellis.nmt.data.Sentences;
import trellis.runs.RunFolder;

/** The names of what a neural run keeps in its folder. */
public final class Stored {
  public static final String VOCABULARY = "vocabulary.txt";
  public static final String CORPUS_FACTS = "corpus.json";
  public static final String MODEL = weights("model");
  public static final String PREDICTOR = weights("predictor");

  /** In place of a phase: the frozen weights that a run with adapters keeps of its parent. */
  public static final String BASE = "base/weights";

  private Stored() {}

  public static String weights(String phase) {
    return phase + ".safetensors";
  }

  /** Holds the number of updates after which a phase's finished weights were chosen. */
  public static String finishedAt(String phase) {
    return phase + ".updates.json";
  }

  /** The weights that training kept at a validation. */
  public static String checkpoint(String phase, long update) {
    return phase + "/checkpoint-" + update + ".safetensors";
  }

  /** Whether a file is a finished model, or a state to resume one from. */
  public static boolean isTrained(String name) {
    return name.matches("[^/]+(\\.safetensors|/state\\.json)");
  }

  public static String trees(String split) {
    return "data/" + split + ".tree";
  }

  public static String ids(String split, String side) {
    return "data/" + split + "." + side + ".ids";
  }

  /** Reference templates, cut some levels below equation 8's depth. */
  public static String referenceTemplates(String split, int deeper) {
    return ids(
        split, "template" + (deeper < 0 ? "-up" + -deeper : deeper > 0 ? "-down" + deeper : ""));
  }

  public static String predictedTemplates(String split, int rank) {
    return ids(split, "predicted" + (rank + 1));
  }

  public static Sentences sentences(RunFolder run, String name) {
    return run.read(name, SentenceFile::new);
  }

  /** For the key of a stage that reads these files. */
  public static List<String> checksums(RunFolder run, List<String> names) {
    return names.stream().map(run::checksum).toList();
  }
}
