package trellis.nmt.demo;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import trellis.text.Disk;

/**
 * A small synthetic corpus of cased, untokenised German and English, the same on every machine.
 *
 * <p>It has the reordering of real German: verbs last in subordinate clauses and after auxiliaries,
 * the subject after the verb where something else comes first, and separable verbs. No sentence
 * occurs twice, so none in the validation and test sets is seen in training.
 */
public final class DemoCorpus {
  public static final int TRAINING_PAIRS = 4000;
  public static final int VALIDATION_PAIRS = 200;
  public static final int TEST_PAIRS = 200;

  private static final long SEED = 1;

  private DemoCorpus() {}

  /** Writes {@code train}, {@code valid} and {@code test}, each as {@code .de} and {@code .en}. */
  public static void write(Path folder) {
    int heldOut = VALIDATION_PAIRS + TEST_PAIRS;
    List<Phrase> pairs =
        Stream.generate(new DemoGrammar(SEED)::sentence)
            .distinct()
            .limit(heldOut + TRAINING_PAIRS)
            .toList();
    try {
      Files.createDirectories(folder);
      write(folder, "test", pairs.subList(0, TEST_PAIRS));
      write(folder, "valid", pairs.subList(TEST_PAIRS, heldOut));
      write(folder, "train", pairs.subList(heldOut, pairs.size()));
    } catch (IOException e) {
      throw Disk.failure(folder, e);
    }
  }

  private static void write(Path folder, String name, List<Phrase> pairs) throws IOException {
    Files.writeString(folder.resolve(name + ".de"), lines(pairs, Phrase::german));
    Files.writeString(folder.resolve(name + ".en"), lines(pairs, Phrase::english));
  }

  private static String lines(List<Phrase> pairs, Function<Phrase, String> side) {
    return pairs.stream().map(side).collect(joining("\n", "", "\n"));
  }
}
