package trellis.nmt.encoding;

import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.parsing.Tree;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/**
 * Streams a set as tokens, with all cores, in order.
 *
 * @param trees those of the target, if it was parsed; their leaves are then its tokens
 */
record PairReader(CorpusSplit split, @Nullable Path trees, Tokenizer tokenizer) {
  private static final int CHUNK_LINES = 8192;

  record Pair(List<String> source, List<String> target, @Nullable Tree tree) {}

  /** Does {@code work} on many pairs at once, and hands each result to {@code sink}. */
  <T> void forEach(Function<Pair, T> work, Consumer<T> sink) {
    try (LineReader parsed = trees == null ? null : LineReader.open(trees)) {
      split.forEachChunk(
          CHUNK_LINES,
          chunk -> {
            List<String> targets =
                parsed == null ? chunk.target() : parsed.lines().limit(chunk.size()).toList();
            Lines.requireSameCount(split, chunk.size(), "its trees", targets.size());
            IntStream.range(0, chunk.size())
                .parallel()
                .mapToObj(i -> work.apply(tokenize(chunk.source().get(i), targets.get(i))))
                .toList()
                .forEach(sink);
          });
    }
  }

  private Pair tokenize(String source, String target) {
    Tree tree = trees == null ? null : Tree.parse(target);
    return new Pair(
        tokenizer.tokenize(source),
        tree != null ? tree.leaves() : tokenizer.tokenize(target),
        tree);
  }
}
