package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.cpu.search.BeamCandidates.NONE;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;
import trellis.kernels.cpu.vector.Floats;

/**
 * Which of a slot's candidates live on and which are finished, as {@link Beams.Advance} defines it.
 * Ties go to the lower row, and then to the lower place.
 *
 * @param finished best first
 * @param closes whether a lone hypothesis wanted to end, and now takes only the tokens that it owes
 */
record BeamSelection(List<Candidate> live, List<Candidate> finished, boolean closes) {
  record Candidate(int row, int place, int token, float score, int owed) {
    boolean ends() {
      return place == 0;
    }
  }

  private static final Comparator<Candidate> BEST_FIRST =
      Comparator.comparingDouble((Candidate c) -> -c.score())
          .thenComparingInt(Candidate::row)
          .thenComparingInt(Candidate::place);

  static BeamSelection of(
      BeamCandidates table, BeamRules rules, BeamDraw draw, int firstRow, Floats logits) {
    int beam = table.settings().beam();
    List<Candidate> all = new ArrayList<>();
    for (int row = firstRow; row < firstRow + beam; row++) {
      for (int place = 0; place < table.width(rules, draw); place++) {
        float score = table.scores().get(row, place);
        if (score > NONE) {
          int token = table.tokens().get(row, place);
          all.add(new Candidate(row, place, token, score, table.owed().get(row, place)));
        }
      }
    }
    all.sort(BEST_FIRST);
    if (beam == 1) {
      return ofLoneHypothesis(all, pickOne(all, table, draw, logits));
    }
    List<Candidate> growing = all.stream().filter(c -> !c.ends()).toList();
    List<Candidate> live =
        rules.get(CHAINS) == 0
            ? growing.subList(0, Math.min(beam, growing.size()))
            : byTurns(new ArrayList<>(growing), beam);
    List<Candidate> finished =
        all.stream()
            .filter(c -> c.owed() == 0 && (c.ends() || live.contains(c)))
            .limit(beam)
            .filter(Candidate::ends)
            .toList();
    return new BeamSelection(live, finished, false);
  }

  private static List<Candidate> byTurns(List<Candidate> left, int beam) {
    List<Candidate> picked = new ArrayList<>();
    while (picked.size() < beam && !left.isEmpty()) {
      int above = -1;
      int below = Integer.MAX_VALUE;
      for (boolean likeliest = true; picked.size() < beam; likeliest = !likeliest) {
        int low = above;
        int high = below;
        Candidate pick = first(left, c -> c.owed() > low && c.owed() < high, !likeliest);
        if (pick == null) {
          break;
        }
        left.remove(pick);
        picked.add(pick);
        above = likeliest ? above : pick.owed();
        below = likeliest ? pick.owed() : below;
      }
    }
    return picked;
  }

  /** The first that is wanted; if {@code owingLeast}, the first of those that owe least. */
  private static @Nullable Candidate first(
      List<Candidate> sorted, Predicate<Candidate> wanted, boolean owingLeast) {
    return sorted.stream()
        .filter(wanted)
        .reduce((a, b) -> owingLeast && b.owed() < a.owed() ? b : a)
        .orElse(null);
  }

  /** A lone hypothesis's likeliest candidate, or a random one. */
  private static @Nullable Candidate pickOne(
      List<Candidate> sorted, BeamCandidates table, BeamDraw draw, Floats logits) {
    if (sorted.isEmpty()) {
      return null;
    }
    if (draw.isAmongAll()) {
      return Collections.max(
          sorted, Comparator.comparingDouble(c -> table.rank(draw, logits, c.row(), c.token())));
    }
    if (!draw.isAmongTopK()) {
      return sorted.getFirst();
    }
    List<Candidate> top = sorted.subList(0, Math.min(draw.topK(), sorted.size()));
    double[] weights =
        top.stream().mapToDouble(c -> draw.weight(c.score(), top.getFirst().score())).toArray();
    double wanted =
        draw.topP() == 1 ? Double.MAX_VALUE : draw.topP() * Arrays.stream(weights).sum();
    int count = 0;
    for (double mass = 0; count < top.size() && mass < wanted; ) {
      mass += weights[count++];
    }
    return Collections.max(
        top.subList(0, count),
        Comparator.comparingDouble(c -> c.score() / draw.temperature() + draw.noise(c.token())));
  }

  private static BeamSelection ofLoneHypothesis(List<Candidate> all, @Nullable Candidate wanted) {
    Candidate pick = wanted;
    boolean closes = pick != null && pick.ends() && pick.owed() > 0;
    if (closes) {
      pick = first(all, c -> !c.ends(), true);
    }
    if (pick == null) {
      return new BeamSelection(List.of(), List.of(), false);
    }
    return pick.ends()
        ? new BeamSelection(List.of(), List.of(pick), false)
        : new BeamSelection(List.of(pick), List.of(), closes);
  }
}
