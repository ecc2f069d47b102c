package trellis.nmt.encoding;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.nmt.Monitor;
import trellis.nmt.ThreadRanks;
import trellis.parsing.Tree;
import trellis.parsing.TreeReader;
import trellis.parsing.Treebank;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.stages.ParseStage;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.RunFolder;
import trellis.text.Tokenizer;

class SharedParsingTest {
  private static final Tokenizer SPACES = Tokenizer.of(/* tokenized= */ true);
  private static final List<String> FIRST =
      List.of("a b", "", "f(x) -LRB-", "Þ 🚲", "c", "d e", "");
  private static final List<String> SECOND = List.of("last one");

  @TempDir Path folder;

  private record Counting(AtomicInteger parsed) implements ParseStage.LineParser {
    @Override
    public String settings() {
      return "en";
    }

    @Override
    public boolean isSlow() {
      return true;
    }

    @Override
    public List<Tree> parse(List<String> lines, LongConsumer progress) {
      lines.stream().filter(line -> !line.isEmpty()).forEach(_ -> parsed.incrementAndGet());
      return lines.stream().map(SPACES::tokenize).map(Tree::flat).toList();
    }

    @Override
    public List<Tree> adopt(List<String> lines, List<TreeReader.Entry> given) {
      throw new AssertionError("no trees were given");
    }
  }

  /** Parses some sets, checks their trees, and returns how many sentences each rank parsed. */
  private List<Integer> parse(int count, List<List<String>> sets) {
    Path path = folder.resolve("run");
    return ThreadRanks.run(
        count,
        ranks -> {
          var parsed = new AtomicInteger();
          try (SharedRun run =
              SharedRun.open(
                  path, ranks, () -> RunFolder.openForTraining(path, Map.of(), Set.of()))) {
            var stage =
                new ParseStage(run, CorpusSplit.Side.TARGET, new Counting(parsed), Monitor.SILENT);
            for (List<String> lines : sets) {
              if (ranks.isWriter()) {
                write(stage, lines);
              } else {
                stage.help();
              }
            }
          }
          return parsed.get();
        });
  }

  private void write(ParseStage stage, List<String> lines) {
    try {
      Path text = Files.write(folder.resolve("text"), lines);
      stage.write(
          CorpusSplit.of("train", text, List.of(text), null),
          tree -> tree,
          folder.resolve("trees"));
      assertEquals(
          lines.stream().map(SPACES::tokenize).toList(),
          Treebank.read(folder.resolve("trees")).sentences());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void ranksShareAParseAndAnyNumberOfThemResumesIt() {
    assertEquals(List.of(2, 1, 2), parse(3, List.of(FIRST)));
    assertEquals(List.of(1, 0), parse(2, List.of(FIRST, SECOND)));
    assertEquals(List.of(0), parse(1, List.of(FIRST, SECOND)));
  }

  @Test
  void aDamagedChunkIsParsedAgain() throws IOException {
    parse(1, List.of(FIRST));
    try (Stream<Path> kept = Files.list(folder.resolve("run/data"))) {
      Files.writeString(kept.findAny().orElseThrow(), "(ROOT (S (W other)))\n");
    }
    assertEquals(List.of(5), parse(1, List.of(FIRST)));
  }
}
