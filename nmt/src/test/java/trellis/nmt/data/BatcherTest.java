package trellis.nmt.data;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.nmt.ThreadRanks;
import trellis.nmt.Toys;

class BatcherTest {
  private static int rows(List<Example> batch) {
    return batch.stream().mapToInt(example -> example.target().length + 1).sum();
  }

  @Property(tries = 50, seed = "1")
  void everyEpochHoldsEachExampleOnceAndResumesAnywhere(
      @ForAll @IntRange(min = 1, max = 300) int count,
      @ForAll @IntRange(min = 21, max = 500) int maxTokens) {
    List<Example> all = Toys.copies(count, 20, 50);
    Capacity capacity = Capacity.fitting(maxTokens, List.of(Toys.set(all)));
    Batcher batcher = Batcher.shuffled(Toys.set(all), capacity, 4, 0);
    List<Example> seen = new ArrayList<>();
    while (seen.size() < 2 * count) {
      List<Example> resumed =
          Batcher.shuffled(Toys.set(all), capacity, 4, batcher.position()).next();
      assertEquals(resumed, batcher.next());
      assertTrue(!resumed.isEmpty() && rows(resumed) <= maxTokens);
      seen.addAll(resumed);
    }
    assertEquals(new HashSet<>(all), new HashSet<>(seen.subList(0, count)));
    assertEquals(new HashSet<>(all), new HashSet<>(seen.subList(count, 2 * count)));
  }

  @Property(tries = 20, seed = "1")
  void ranksTakeOneProcessesBatchesInTurn(
      @ForAll @IntRange(min = 1, max = 300) int count,
      @ForAll @IntRange(min = 21, max = 500) int maxTokens,
      @ForAll @IntRange(min = 2, max = 5) int rankCount) {
    Examples set = Toys.set(Toys.copies(count, 20, 50));
    Capacity capacity = Capacity.fitting(maxTokens, List.of(set));
    List<List<List<Example>>> taken =
        ThreadRanks.run(
            rankCount,
            ranks -> {
              Batcher batcher = Batcher.shuffled(set, capacity, 4, 0);
              return Stream.generate(() -> batcher.next(ranks)).limit(4).toList();
            });
    Batcher alone = Batcher.shuffled(set, capacity, 4, 0);
    for (int i = 0; i < 4 * rankCount; i++) {
      assertEquals(alone.next(), taken.get(i % rankCount).get(i / rankCount));
    }
  }

  @Test
  void batchesAreFilledCloselyAndDifferBetweenEpochs() {
    Examples set = Toys.set(Toys.copies(5000, 40, 50));
    Capacity capacity = Capacity.fitting(4096, List.of(set));
    Batcher batcher = Batcher.shuffled(set, capacity, 1, 0);
    long rows = 0;
    for (int i = 0; i < 100; i++) {
      rows += rows(batcher.next());
    }
    assertTrue(rows > 0.99 * 100 * 4096, "filled " + rows);
    assertNotEquals(
        Batcher.shuffled(set, capacity, 1, 0).next(),
        Batcher.shuffled(set, capacity, 1, 5000).next());
  }

  @Test
  void onlyDraftsAndMatchesTakeMoreRowsThanMaxTokens() {
    Examples.Source pair = (_, _) -> new Example(new int[9], new int[29], new int[9]);
    Examples predicted = Examples.of(1000, pair, 29);
    Examples retrieved = Examples.of(1000, pair, 29, 29 * 1000);
    assertEquals(1024, Capacity.fitting(1024, List.of(predicted)).template().rows());
    assertTrue(Capacity.fitting(1024, List.of(retrieved)).template().rows() >= 3 * 1024);
  }

  @Test
  void aSentenceFileGivesBackWhatWasWritten(@TempDir Path folder) throws IOException {
    List<int[]> sentences = List.of(new int[] {3, 70_000}, new int[0], new int[] {5});
    try (var writer = new SentenceFile.Writer(folder.resolve("ids"))) {
      sentences.forEach(writer::add);
    }
    Sentences read = new SentenceFile(folder.resolve("ids"));
    assertEquals(3, read.size());
    for (int i = 0; i < 3; i++) {
      assertArrayEquals(sentences.get(i), read.get(i));
    }
  }
}
