package trellis.smt.align;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.smt.Samples.QUIET;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import trellis.smt.Samples;
import trellis.smt.storage.Corpus;
import trellis.smt.storage.Workspace;
import trellis.text.Lines;

class AlignmentTest {
  private static final int REACH = Lattice.REACH;

  @Test
  void forwardBackwardEqualsTheSumOverEveryAlignment() {
    var random = new SplittableRandom(2);
    var lattice = new Lattice();
    for (int[] size : new int[][] {{4, 13}, {1, 1}, {3, 2}, {5, 7}, {2, 5}}) {
      int m = size[0];
      int n = size[1];
      lattice.resize(m, n);
      fill(lattice.emission, random);
      fill(lattice.nullEmission, random);
      float[] buckets = fill(new float[Lattice.BUCKETS], random);
      lattice.infer(buckets);

      var posterior = new double[m][n + 1];
      var jumps = new double[Lattice.BUCKETS];
      double total = 0;
      for (int code = 0; code < Math.powExact(n + 1, m); code++) {
        var path = new int[m];
        for (int j = 0, rest = code; j < m; j++, rest /= n + 1) {
          path[j] = rest % (n + 1);
        }
        double weight = probability(path, n, lattice, buckets);
        total += weight;
        for (int j = 0, last = 0; j < m; j++) {
          posterior[j][path[j]] += weight;
          if (path[j] > 0) {
            jumps[bucket(path[j] - last)] += weight;
            last = path[j];
          }
        }
      }
      for (int j = 0; j < m; j++) {
        assertEquals(posterior[j][0] / total, lattice.nullPosterior[j], 1e-5);
        for (int i = 1; i <= n; i++) {
          assertEquals(posterior[j][i] / total, lattice.posterior[j * n + i - 1], 1e-5);
        }
      }
      for (int b = 0; b < jumps.length; b++) {
        assertEquals(jumps[b] / total, lattice.jumps[b], 1e-4);
      }
    }
  }

  private static float[] fill(float[] values, SplittableRandom random) {
    for (int k = 0; k < values.length; k++) {
      values[k] = random.nextFloat(0.05f, 1);
    }
    return values;
  }

  private static int bucket(int jump) {
    return Math.clamp(jump, -REACH, REACH) + REACH;
  }

  private static double probability(int[] path, int n, Lattice lattice, float[] buckets) {
    double weight = 1;
    for (int j = 0, last = 0; j < path.length; j++) {
      if (path[j] == 0) {
        weight *= 0.2 * lattice.nullEmission[j];
        continue;
      }
      var sharers = new int[buckets.length];
      double sum = 0;
      for (int i = 1; i <= n; i++) {
        sum += sharers[bucket(i - last)]++ == 0 ? buckets[bucket(i - last)] : 0;
      }
      int taken = bucket(path[j] - last);
      weight *= 0.8 * buckets[taken] / sharers[taken] / sum * lattice.emission[j * n + path[j] - 1];
      last = path[j];
    }
    return weight;
  }

  @Test
  void eachMergeAddsItsOwnLinks() {
    Links forward = links("0-0 1-1 1-2 4-4 0-5");
    Links reverse = links("0-0 1-1 2-3 4-0");
    assertEquals(links("0-0 1-1"), Merge.INTERSECTION.apply(forward, reverse, 5, 6));
    assertEquals(links("0-0 1-1 1-2 2-3"), Merge.GROW_DIAG.apply(forward, reverse, 5, 6));
    assertEquals(
        links("0-0 1-1 1-2 2-3 4-4"), Merge.GROW_DIAG_FINAL_AND.apply(forward, reverse, 5, 6));
    assertEquals(
        links("0-0 0-5 1-1 1-2 2-3 4-4"), Merge.GROW_DIAG_FINAL.apply(forward, reverse, 5, 6));
    assertEquals(7, Merge.UNION.apply(forward, reverse, 5, 6).size());
  }

  @Test
  void recoversAReorderedCipherAlikeOnAnyNumberOfThreads() {
    var random = new SplittableRandom(3);
    var source = new ArrayList<List<String>>();
    var target = new ArrayList<List<String>>();
    for (int s = 0; s < 400; s++) {
      source.add(Samples.words(random, "abcdefghijklmnopqrstuvwxyz", s % 9));
      target.add(
          source.getLast().reversed().stream().map(w -> w.toUpperCase(Locale.ROOT) + "x").toList());
    }
    List<Links> found =
        Aligner.align(Corpus.of(source), Corpus.of(target), Aligner.Settings.DEFAULT, QUIET);
    int exact = 0;
    for (int s = 0; s < source.size(); s++) {
      int n = source.get(s).size();
      Links truth = Links.of(IntStream.range(0, n).map(j -> Links.pack(j, n - 1 - j)).toArray());
      exact += truth.equals(found.get(s)) ? 1 : 0;
    }
    assertTrue(exact >= 396, exact + " of 400");
    var threads = Workspace.temporary(3, _ -> {});
    assertEquals(
        found,
        Aligner.align(Corpus.of(source), Corpus.of(target), Aligner.Settings.DEFAULT, threads));
  }

  @Test
  void refusesLinksThatAreMalformedOrOutOfRange() {
    for (String bad : List.of("4q5", "1-", "-1-0", "0-9", "99999999999-0")) {
      assertThrows(IllegalArgumentException.class, () -> links(bad), bad);
    }
  }

  private static Links links(String text) {
    return Links.parse(Lines.split(text), 9, 9);
  }
}
