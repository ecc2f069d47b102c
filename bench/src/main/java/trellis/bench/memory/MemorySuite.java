package trellis.bench.memory;

import static trellis.bench.Table.rounded;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import trellis.bench.Table;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.memory.Words;
import trellis.pipeline.translate.Match;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Tokenizer;

/**
 * Times one thread's look-ups, from text to match, and checks them against a search of every
 * sentence.
 *
 * @param size a smaller corpus is grown to this, by joining one sentence's start to another's end
 */
public record MemorySuite(List<String> corpus, List<String> queries, int size) {
  private static final Words WORDS = new Words(Tokenizer.of(false));
  private static final int CHECKED = 500;
  private static final double TIMED_SECONDS = 2;

  public SequencedMap<String, ?> run() {
    if (corpus.isEmpty() || queries.isEmpty()) {
      throw new InputException("the corpus and the queries must each hold a line");
    }
    Set<String> sentences = grown();
    var memory = new TranslationMemory(WORDS, add -> sentences.forEach(s -> add.accept(s, s)));
    lookUpsPerSecond(memory); // Warms the JIT.
    double rate = lookUpsPerSecond(memory);
    Map<String, Integer> ids = new HashMap<>();
    List<int[]> all = sentences.stream().map(sentence -> ids(sentence, ids)).toList();
    int matched = 0;
    int found = 0;
    for (String query : queries.subList(0, Math.min(CHECKED, queries.size()))) {
      double best = bestOf(all, ids(query, ids));
      if (best >= TranslationMemory.LEAST_SIMILARITY) {
        matched++;
        found += memory.nearest(query).map(Match::similarity).orElse(0.0) >= best ? 1 : 0;
      }
    }
    return Table.row(
        "sentences",
        memory.size(),
        "per_cpu_second",
        rounded(rate, 3),
        "with_a_match",
        matched,
        "best_found",
        found);
  }

  private Set<String> grown() {
    Set<String> sentences = new LinkedHashSet<>(corpus);
    var random = new SplittableRandom(1);
    for (long tries = 0; sentences.size() < size && tries < 10L * size; tries++) {
      List<String> start = Lines.split(corpus.get(random.nextInt(corpus.size())));
      List<String> end = Lines.split(corpus.get(random.nextInt(corpus.size())));
      List<String> words = new ArrayList<>(start.subList(0, Math.ceilDiv(start.size(), 2)));
      words.addAll(end.subList(end.size() / 2, end.size()));
      sentences.add(String.join(" ", words));
    }
    return sentences;
  }

  private double lookUpsPerSecond(TranslationMemory memory) {
    double start = cpuSeconds();
    long count = 0;
    do {
      queries.forEach(memory::nearest);
      count += queries.size();
    } while (cpuSeconds() - start < TIMED_SECONDS);
    return count / (cpuSeconds() - start);
  }

  private static double cpuSeconds() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
  }

  private static int[] ids(String sentence, Map<String, Integer> known) {
    return WORDS.of(sentence).stream()
        .mapToInt(word -> known.computeIfAbsent(word, _ -> known.size()))
        .toArray();
  }

  /** Skips only the sentences that have too few of the query's words to do better. */
  private static double bestOf(List<int[]> all, int[] query) {
    var wanted = new BitSet();
    IntStream.of(query).forEach(wanted::set);
    double best = 0;
    for (int[] sentence : all) {
      int shared = 0;
      for (int word : sentence) {
        shared += wanted.get(word) ? 1 : 0;
      }
      double longer = Math.max(query.length, sentence.length);
      if (shared / longer > best) {
        best = Math.max(best, (longer - distance(query, sentence)) / longer);
      }
    }
    return best;
  }

  private static int distance(int[] a, int[] b) {
    int[] above = IntStream.rangeClosed(0, b.length).toArray();
    for (int word : a) {
      int[] row = Arrays.copyOf(above, above.length);
      row[0]++;
      for (int j = 1; j < row.length; j++) {
        row[j] =
            Math.min(above[j - 1] + (word == b[j - 1] ? 0 : 1), Math.min(above[j], row[j - 1]) + 1);
      }
      above = row;
    }
    return above[b.length];
  }
}
