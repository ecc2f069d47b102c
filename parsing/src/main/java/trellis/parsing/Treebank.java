package trellis.parsing;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import trellis.parsing.TreeReader.Entry;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/** A tree for each line of a corpus. {@link TreeReader} says how files hold them. */
public record Treebank(List<Tree> trees) {

  public Treebank {
    trees = List.copyOf(trees);
  }

  /** How many sentences have a flat tree, because they were too long or their parser failed. */
  public long flatCount() {
    return trees.stream().filter(Treebank::isFlat).count();
  }

  private static boolean isFlat(Tree tree) {
    return !tree.isEmpty() && tree.height() == 3 && tree.equals(Tree.flat(tree.leaves()));
  }

  /** Each tree's leaves: the corpus's tokens, with unsegmented Chinese cut into words. */
  public List<List<String>> sentences() {
    return trees.stream().map(Tree::leaves).toList();
  }

  /** Writes the trees so that {@link #read(Path)} gives them back exactly. */
  public void write(Path file) throws IOException {
    Lines.write(file, trees);
  }

  /** Reads trees with the leaves that they have. */
  public static Treebank read(Path file) {
    List<Tree> trees = new ArrayList<>();
    try (TreeReader reader = TreeReader.open(file)) {
      for (Entry entry = reader.next(); entry != null; entry = reader.next()) {
        trees.add(entry.tree());
      }
    }
    return new Treebank(trees);
  }

  /** Reads the trees of a corpus that came tokenised. */
  public static Treebank read(Path file, List<List<String>> sentences) {
    return read(file, sentences, Tokenizer.of(/* tokenized= */ true));
  }

  /**
   * Reads another parser's trees of a corpus, and puts the corpus's tokens in place of the leaves,
   * which may be spelled or divided differently. A sentence with an empty tree gets a flat one.
   */
  public static Treebank read(Path file, List<List<String>> sentences, Tokenizer tokenizer) {
    try (TreeReader reader = TreeReader.open(file)) {
      List<Entry> entries = reader.next(sentences.size());
      reader.requireCount("its corpus", sentences.size());
      return align(entries, sentences, tokenizer);
    }
  }

  /** Refuses a file that has not one tree for each sentence, in constant memory. */
  public static void requireCount(Path file, long sentences) {
    try (TreeReader reader = TreeReader.open(file)) {
      reader.requireCount("its corpus", sentences);
    }
  }

  /**
   * Fits some of a file's lines, each a whole tree, to their sentences.
   *
   * @param skipped how many of the file's lines come before them
   */
  public static Treebank align(
      Path file,
      long skipped,
      List<String> lines,
      List<List<String>> sentences,
      Tokenizer tokenizer) {
    return align(
        IntStream.range(0, lines.size())
            .mapToObj(i -> new Entry(file.toString(), skipped + i + 1, lines.get(i)))
            .toList(),
        sentences,
        tokenizer);
  }

  /** Puts each entry's tree {@linkplain Entry#over over} its sentence, on all cores. */
  public static Treebank align(
      List<Entry> entries, List<List<String>> sentences, Tokenizer tokenizer) {
    IntFunction<Tree> aligned = i -> entries.get(i).over(sentences.get(i), tokenizer);
    try {
      return new Treebank(IntStream.range(0, entries.size()).parallel().mapToObj(aligned).toList());
    } catch (InputException anyFault) { // Again in order, which stops at the first.
      return new Treebank(IntStream.range(0, entries.size()).mapToObj(aligned).toList());
    }
  }
}
