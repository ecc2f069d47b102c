package trellis.pipeline.stages;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import trellis.engine.ranks.Ranks;
import trellis.parsing.Tree;
import trellis.parsing.Treebank;
import trellis.runs.Checksums;
import trellis.runs.RunException;
import trellis.runs.RunFolder;

/**
 * Parses a corpus a chunk at a time. The writer hands each chunk round, and the ranks take its
 * lines in turn. The run folder keeps finished chunks, so that a parse that is cut short resumes.
 */
record SharedParser(ParseStage.LineParser parser, RunFolder run, Ranks ranks) {
  private static final String KEPT = "data/parsed-";

  /** The writer's part: the trees of some lines, of which there is at least one. */
  Treebank trees(List<String> lines, LongConsumer progress) {
    if (!parser.isSlow()) {
      return new Treebank(parser.parse(lines, progress));
    }
    byte[] text = join(lines);
    String name =
        KEPT + Checksums.of((parser.settings() + Checksums.of(text)).getBytes(UTF_8)) + ".tree";
    try {
      return run.read(name, Treebank::read);
    } catch (RunException absentOrDamaged) {
      Treebank trees = parseTogether(split(ranks.fromWriter(text)), progress);
      run.write(name, trees::write);
      return trees;
    }
  }

  /** The writer has no more chunks. */
  void dismissHelpers() {
    ranks.fromWriter(new byte[0]);
  }

  /** The other ranks' part, until they are dismissed. */
  void help() {
    for (byte[] text = ranks.awaitWriter(); text.length > 0; text = ranks.awaitWriter()) {
      parseShare(split(text), _ -> {});
    }
  }

  /** Call it once the chunks' trees are stored elsewhere. */
  void discardChunks() {
    run.names().stream().filter(name -> name.startsWith(KEPT)).forEach(run::delete);
  }

  private Treebank parseTogether(List<String> lines, LongConsumer progress) {
    int count = ranks.count();
    List<List<String>> shares =
        parseShare(lines, done -> progress.accept(Math.min(lines.size(), done * count))).stream()
            .map(SharedParser::split)
            .toList();
    return new Treebank(
        IntStream.range(0, lines.size())
            .mapToObj(i -> Tree.parse(shares.get(i % count).get(i / count)))
            .toList());
  }

  /** Returns every rank's trees. */
  private List<byte[]> parseShare(List<String> lines, LongConsumer progress) {
    List<String> mine = new ArrayList<>();
    for (int i = ranks.index(); i < lines.size(); i += ranks.count()) {
      mine.add(lines.get(i));
    }
    return ranks.exchange(join(parser.parse(mine, progress).stream().map(Tree::toString).toList()));
  }

  private static byte[] join(List<String> lines) {
    return (String.join("\n", lines) + "\n").getBytes(UTF_8);
  }

  private static List<String> split(byte[] text) {
    return List.of(new String(text, 0, text.length - 1, UTF_8).split("\n", -1));
  }
}
