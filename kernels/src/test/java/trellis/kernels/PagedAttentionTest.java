package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static trellis.kernels.Scoring.PLAIN;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Scoring.Buckets;

/** Reads prompts into shuffled pages, and then takes steps with random ancestors, against f64. */
class PagedAttentionTest extends AttentionCases {
  private static final double ROUNDINGS = 3;

  /** The sizes that an FP8 can have: multiples of 2^-9, and from 2^-6 eight to each octave. */
  private static final double[] FP8_SIZES =
      IntStream.range(0, 127)
          .mapToDouble(n -> n < 8 ? n / 512.0 : Math.scalb(1 + n % 8 / 8.0, n / 8 - 7))
          .toArray();

  /**
   * Some slots.
   *
   * @param storage null for the working type
   * @param draft whether a slot's rows are successive tokens of one step, and not rivals
   * @param prompts empty for a cache without pages, which has one slot
   */
  record Case(
      int heads,
      int keyHeads,
      int size,
      int valueSize,
      DataType storage,
      Scoring scoring,
      int beam,
      int steps,
      boolean draft,
      List<Integer> prompts) {}

  Stream<Case> searches() {
    Scoring all = new Scoring(0.2f, 40, 3, new Buckets(16, 30, false));
    List<Case> everywhere =
        new ArrayList<>(
            List.of(
                new Case(6, 2, 64, 64, null, PLAIN, 3, 3, false, List.of(600, 0)),
                new Case(2, 1, 24, 8, DataType.FP8, all, 3, 3, true, List.of(70))));
    var random = new SplittableRandom(Long.getLong("trellis.seed", 1));
    List<Case> more =
        new ArrayList<>(
            List.of(new Case(2, 1, 24, 8, null, all.withWindow(5), 2, 9, false, List.of())));
    Stream.generate(() -> draw(random))
        .limit(Integer.getInteger("trellis.drawn", 40))
        .forEach(more::add);
    if (Integer.getInteger("trellis.drawn") != null) {
      everywhere.addAll(more);
      more.clear();
    }
    return cases(everywhere, more, more);
  }

  private static Case draw(SplittableRandom random) {
    int size = random.nextBoolean() ? 64 << random.nextInt(3) : 8 * random.nextInt(1, 33);
    int keyHeads = random.nextInt(1, 3);
    boolean isPaged = random.nextInt(6) > 0;
    boolean draft = isPaged && random.nextInt(4) == 0;
    int beam = random.nextInt(1, 6);
    return new Case(
        keyHeads * random.nextInt(1, 8),
        keyHeads,
        size,
        random.nextBoolean() ? size : 8 * random.nextInt(1, size / 8 + 1),
        isPaged ? new DataType[] {null, DataType.BF16, DataType.FP8}[random.nextInt(3)] : null,
        new Scoring(
            random.nextBoolean() ? 0 : (float) (0.7 / Math.sqrt(size)),
            random.nextBoolean() ? 0 : random.nextInt(1, 1 << random.nextInt(2, 10)),
            random.nextInt(3) > 0 ? 0 : 1.5f,
            random.nextInt(3) > 0 ? null : new Buckets(32, 128, false)),
        beam,
        draft ? beam : random.nextInt(1, random.nextInt(8) > 0 ? 20 : 140),
        draft,
        random
            .ints(isPaged ? random.nextInt(1, 3) : 0, 0, 1 << random.nextInt(3, 11))
            .boxed()
            .toList());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("searches")
  void promptsAndSteps(Case search) {
    Search run = new Search(search);
    try (var _ = run.keys.buffer();
        var _ = run.values.buffer()) {
      for (int slot = 0; slot < search.prompts().size(); slot++) {
        run.readPrompt(slot);
      }
      for (int step = 0; step < (search.draft() ? 1 : search.steps()); step++) {
        run.step(step);
      }
    }
  }

  private static double stored(DataType type, double value) {
    if (type == DataType.BF16) {
      double unit = Math.scalb(1.0, Math.getExponent(value) - 7);
      return Math.rint(value / unit) * unit;
    }
    int best = 0;
    for (int n = 1; type == DataType.FP8 && n < FP8_SIZES.length; n++) {
      double gain =
          Math.abs(FP8_SIZES[best] - Math.abs(value)) - Math.abs(FP8_SIZES[n] - Math.abs(value));
      best = gain > 0 || (gain == 0 && n % 2 == 0) ? n : best;
    }
    return type == DataType.FP8 ? Math.copySign(FP8_SIZES[best], value) : value;
  }

  private final class Search {
    final Case search;
    final int slots;
    final int rows;
    final int[][] table;
    final Matrix keys;
    final Matrix values;
    final double[][] bias;
    final Extras extras;

    /** Every key and value so far, as stored, and those that each row has seen. */
    final List<double[]> allKeys = new ArrayList<>();

    final List<double[]> allValues = new ArrayList<>();
    int[][] pasts;
    int[][] ancestors;

    Search(Case search) {
      this.search = search;
      slots = Math.max(1, search.prompts().size());
      rows = slots * search.beam();
      int longest = search.prompts().stream().max(Integer::compare).orElse(0);
      int columns = Math.ceilDiv(longest + search.steps() * search.beam(), Pages.SIZE);
      List<Integer> order = new ArrayList<>(IntStream.range(0, slots * columns).boxed().toList());
      Collections.shuffle(order, new Random(1));
      table = new int[slots][columns];
      for (int n = 0; n < order.size(); n++) {
        table[n / columns][n % columns] = order.get(n);
      }
      DataType type = search.storage() == null ? working : search.storage();
      keys = device.allocate(type, order.size() * Pages.SIZE, search.keyHeads() * search.size());
      values = device.allocate(type, keys.rows(), search.keyHeads() * search.valueSize());
      Buckets buckets = search.scoring().buckets();
      bias = normal(search.heads(), buckets == null ? 1 : buckets.count());
      extras = Extras.NONE.withBias(buckets == null ? null : putF32(bias));
      pasts = new int[rows][0];
      ancestors = new int[rows][search.steps()];
    }

    /** Makes new keys and values, which the oracle gets as the cache stores them. */
    private Operands operands(double[][] q) {
      double[][] k = normal(q.length, keys.columns());
      double[][] v = normal(q.length, values.columns());
      allKeys.addAll(List.of(Grid.like(k, (r, c) -> stored(keys.type(), k[r][c]))));
      allValues.addAll(List.of(Grid.like(v, (r, c) -> stored(keys.type(), v[r][c]))));
      return new Operands(put(q), put(k), put(v));
    }

    private void assertAttends(String what, double[][] q, int[][] visible, Matrix out) {
      var oracle =
          new AttentionOracle(
              visible,
              search.heads(),
              (dot, row, head, n) ->
                  AttentionOracle.score(
                      search.scoring(),
                      bias[head],
                      search.size(),
                      dot,
                      n + 1 - visible[row].length));
      double[][] expected =
          oracle.forward(q, allKeys.toArray(double[][]::new), allValues.toArray(double[][]::new));
      assertClose(what, expected, out, ROUNDINGS);
    }

    /** As one chunk whose queries are all but the last few, and another of those. */
    void readPrompt(int slot) {
      int length = search.prompts().get(slot);
      int base = allKeys.size();
      int[] entries =
          IntStream.range(0, length)
              .map(t -> table[slot][t / Pages.SIZE] * Pages.SIZE + t % Pages.SIZE)
              .toArray();
      for (int first = 0, end; first < length; first = end) {
        end = first == 0 && length > 20 ? length - 20 : length;
        double[][] q = normal(end - first, search.heads() * search.size());
        Operands chunk = operands(q);
        // The first chunk only fills the cache: with no sequence, all its queries are filler.
        int attending = end < length ? 0 : q.length;
        var layout =
            new Layout(
                Sequences.packed(ints(0, attending), 20),
                Sequences.packed(ints(0, end), length),
                search.heads(),
                true,
                null,
                extras,
                search.scoring());
        var in =
            new Operands(chunk.q(), poisoned(end, keys.columns()), poisoned(end, values.columns()));
        Matrix out = poisoned(q.length, search.heads() * search.valueSize());
        var pass = new Attention.Forward(layout, in, out, poisonedF32(q.length, search.heads()));
        Matrix read = ints(entries).columns(0, end);
        var cache = new Attention.Entries(keys, values, read.columns(first, q.length), read);
        device.run(new Attention.Prefill(pass, chunk.k(), chunk.v(), cache));
        int[][] visible = new int[q.length][0];
        for (int i = 0; i < attending; i++) {
          visible[i] = IntStream.rangeClosed(base, base + first + i).toArray();
        }
        assertAttends("the chunk from " + first, q, visible, out);
      }
      for (int row = slot * search.beam(); row < (slot + 1) * search.beam(); row++) {
        pasts[row] = IntStream.range(base, base + length).toArray();
      }
    }

    void step(int step) {
      int beam = search.beam();
      int base = allKeys.size();
      int[] steps = new int[rows];
      int[][] visible = new int[rows][0];
      int[][] lines = new int[rows][];
      for (int row = 0; row < rows; row++) {
        int member = row % beam;
        boolean follows = search.draft() && member > 0;
        int parent = follows ? row - 1 : row - member + random.nextInt(Math.min(beam, 2));
        lines[row] = (follows ? lines : ancestors)[parent].clone();
        steps[row] = search.draft() ? member : member == 2 && step % 2 == 0 ? -1 : step;
        if (steps[row] > 0) {
          lines[row][steps[row] - 1] = parent;
        }
        if (steps[row] >= 0) {
          visible[row] =
              IntStream.concat(
                      IntStream.of((follows ? visible : pasts)[parent]), IntStream.of(base + row))
                  .toArray();
        }
      }
      pasts = visible;
      ancestors = lines;
      double[][] q = normal(rows, search.heads() * search.size());
      Matrix out = poisoned(rows, search.heads() * search.valueSize());
      int[] prompts = search.prompts().stream().mapToInt(n -> n).toArray();
      Pages pages = prompts.length == 0 ? null : new Pages(grid(table), ints(prompts));
      var cache = new Attention.Cache(keys, values, ints(steps), grid(ancestors), pages);
      device.run(
          new Attention.Step(operands(q), search.heads(), cache, out, extras, search.scoring()));
      if (step < 3 || step >= search.steps() - 2) {
        assertAttends("step " + step, q, visible, out);
      }
      if (pages != null && step == 0) {
        Matrix positions = poisonedInts(1, rows);
        device.run(new Pages.Positions(cache.positions(), pages.prompts(), positions));
        assertArrayEquals(
            Stream.of(visible).mapToInt(seen -> seen.length - 1).toArray(),
            device.readInts(positions));
      }
    }

    private Matrix grid(int[][] numbers) {
      return ints(Stream.of(numbers).flatMapToInt(IntStream::of).toArray())
          .reshape(numbers.length, numbers[0].length);
    }
  }
}
