package trellis.bench.attention;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import trellis.bench.attention.Case.Depth;
import trellis.bench.attention.CaseInputs.Hardship;
import trellis.bench.checks.Edges;
import trellis.bench.kernels.AttentionBatch;

/**
 * Draws the cases that cover some use of a kernel, from the smallest to the largest.
 *
 * <p>The lengths of interest, the {@link Edges}, are split into bands, one round each power of two,
 * and each mode gets a batch from each band.
 */
final class CaseSpace {
  /** The middle of the first band, which starts at 0. */
  private static final int FIRST_BAND = 16;

  /** The middle of the last band that the oracle solves in full. */
  private static final int LAST_EXACT_BAND = 256;

  /** Even a use that stays shorter is checked past 64 tokens, which costs little. */
  private static final int LEAST_LONGEST = 70;

  /**
   * How much work the batches may take.
   *
   * @param pairs of a query and a key, in one head of a band's batch
   * @param fewest sequences that such a batch draws anyway, beside the longest
   * @param keyHeads beyond the first band
   * @param crowd sequences in the batch that has many
   */
  record Effort(int pairs, int fewest, int keyHeads, int crowd) {
    static final Effort CARD = new Effort(1 << 19, 5, 2, 512);
    static final Effort SIMULATOR = new Effort(4000, 1, 1, 20);
  }

  private final Coverage use;
  private final Effort effort;
  private final int headMultiple;
  private final int longest;
  private final RandomGenerator random;
  private final NavigableSet<Integer> edges;

  /**
   * @param sizes that the kernel may divide a sequence by
   * @param headMultiple what the number of heads of keys must be a multiple of
   */
  CaseSpace(Coverage use, Effort effort, Set<Integer> sizes, int headMultiple, long seed) {
    this.use = use;
    this.effort = effort;
    this.headMultiple = headMultiple;
    longest = Math.max(use.longest(), LEAST_LONGEST);
    random = new SplittableRandom(seed);
    edges = Edges.below(longest, sizes);
  }

  List<Case> draw() {
    List<Mode> modes = use.modes().stream().filter(mode -> mode != Mode.DECODE).sorted().toList();
    List<Case> cases = new ArrayList<>();
    for (int band = FIRST_BAND; bottom(band) <= longest; band *= 2) {
      for (Mode mode : modes) {
        // Past the first bands, this mode runs the kernels of CROSS, at many times the cost.
        if (mode != Mode.CROSS_STEP || band == FIRST_BAND) {
          cases.add(inBand(mode, band));
        }
      }
      if (band == Integer.highestOneBit(LEAST_LONGEST)) {
        modes.stream().filter(mode -> mode != Mode.CROSS_STEP).forEach(m -> cases.addAll(hard(m)));
      }
    }
    modes.stream()
        .filter(mode -> !mode.isSearch())
        .findFirst()
        .ifPresent(mode -> cases.add(crowd(mode)));
    if (use.modes().contains(Mode.DECODE)) {
      cases.add(decoding());
    }
    return cases;
  }

  /** One batch from all bands, since each size of a cache would compile a kernel of its own. */
  private Case decoding() {
    List<Integer> lengths = new ArrayList<>(List.of(0));
    for (int band = FIRST_BAND; bottom(band) <= longest; band *= 2) {
      lengthsIn(band, band).stream().sorted().forEach(lengths::add);
    }
    return of(Mode.DECODE, lengths, lengths, effort.keyHeads(), Hardship.NONE, Depth.SAMPLED);
  }

  private static int bottom(int band) {
    return band == FIRST_BAND ? 1 : band * 3 / 4;
  }

  private Case inBand(Mode mode, int band) {
    List<Integer> keys = lengthsIn(band, (long) band * band);
    List<Integer> queries = new ArrayList<>(keys);
    if (mode.isCross()) {
      // Each length meets a shorter one, on either side, and one meets another of its band.
      int top = Collections.max(keys);
      for (int length : List.copyOf(keys)) {
        queries.set(keys.indexOf(length), shorterThan(length));
        queries.add(length);
        keys.add(shorterThan(length));
      }
      queries.addAll(List.of(0, shorterThan(band), random.nextInt(bottom(band), top + 1)));
      keys.addAll(List.of(shorterThan(band), 0, random.nextInt(bottom(band), top + 1)));
    } else {
      List<Integer> neighbours = List.of(0, shorterThan(Math.min(band, 2 * FIRST_BAND)));
      Stream.of(queries, keys).forEach(side -> side.addAll(neighbours));
    }
    long order = random.nextLong();
    Stream.of(queries, keys)
        .forEach(side -> Collections.shuffle(side, new SplittableRandom(order)));
    boolean thorough = band == FIRST_BAND || (long) band * band * effort.fewest() <= effort.pairs();
    Depth depth = band > LAST_EXACT_BAND ? Depth.SAMPLED : thorough ? Depth.THOROUGH : Depth.EXACT;
    int keyHeads = band == FIRST_BAND ? Math.max(2, use.heads().ofKeys()) : effort.keyHeads();
    return of(mode, queries, keys, keyHeads, Hardship.NONE, depth);
  }

  /**
   * The band's longest length of interest, and as many others as the effort allows, at some pairs
   * each.
   */
  private List<Integer> lengthsIn(int band, long pairs) {
    int top = Math.min(longest, bottom(2 * band) - 1);
    NavigableSet<Integer> wanted = new TreeSet<>(edges.subSet(bottom(band), true, top, true));
    int must = top == longest ? longest : band + 1;
    wanted.add(random.nextInt(bottom(band), top + 1));
    wanted.remove(must);
    List<Integer> lengths = new ArrayList<>(wanted);
    Collections.shuffle(lengths, random);
    int count = Math.max(effort.fewest(), (int) (effort.pairs() / pairs));
    lengths.subList(Math.min(count, lengths.size()), lengths.size()).clear();
    lengths.add(must);
    return lengths;
  }

  /** An edge well below a length, or 1. */
  private int shorterThan(int length) {
    List<Integer> below = List.copyOf(edges.headSet(Math.max(1, length / 2), true));
    return below.get(random.nextInt(below.size()));
  }

  private List<Case> hard(Mode mode) {
    List<Case> cases = new ArrayList<>();
    for (Hardship hardship : Hardship.HARD) {
      // A late maximum must lie some tiles behind the first keys.
      int affordable = Math.max(LEAST_LONGEST, (int) Math.sqrt(effort.pairs() / 4.0));
      int keys =
          hardship == Hardship.LATE_MAXIMUM
              ? Math.min(longest, affordable)
              : random.nextInt(16, 33);
      int queries = mode.isCross() ? random.nextInt(16, 33) : keys;
      cases.add(
          of(mode, List.of(queries), List.of(keys), effort.keyHeads(), hardship, Depth.EXACT));
    }
    return cases;
  }

  /** Many short sequences, as in a batch of training. */
  private Case crowd(Mode mode) {
    List<Integer> keys = random.ints(effort.crowd(), 8, 25).boxed().toList();
    List<Integer> queries = mode.isCross() ? keys.reversed() : keys;
    int keyHeads = effort.equals(Effort.CARD) ? use.heads().ofKeys() : 1;
    return of(mode, queries, keys, keyHeads, Hardship.NONE, Depth.SAMPLED);
  }

  private Case of(
      Mode mode,
      List<Integer> queries,
      List<Integer> keys,
      int leastKeyHeads,
      Hardship hardship,
      Depth depth) {
    int keyHeads = Math.ceilDiv(leastKeyHeads, headMultiple) * headMultiple;
    AttentionBatch batch = use.heads().inGroups(keyHeads).batch(queries, keys, mode.isCausal());
    Features wanted = use.features();
    // Two blocks leave even a short case some keys to hide.
    Features features =
        mode == Mode.DECODE
            ? new Features(Math.max(1, wanted.queries()), wanted.fp8(), 0)
            : new Features(0, false, Math.min(2, wanted.blocks()));
    int most = Math.max(Collections.max(queries), Collections.max(keys));
    int limit = random.nextBoolean() ? most : Math.max(most, LEAST_LONGEST);
    return new Case(
        mode, batch, limit, use.training() && !mode.isSearch(), hardship, depth, features);
  }
}
