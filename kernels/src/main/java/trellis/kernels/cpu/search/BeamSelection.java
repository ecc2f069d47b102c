package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.cpu.search.BeamCandidates.NONE;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Beams;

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

  static BeamSelection of(BeamCandidates table, BeamRules rules, int firstRow, int position) {
    int beam = table.settings().beam();
    List<Candidate> all = new ArrayList<>();
    for (int row = firstRow; row < firstRow + beam; row++) {
      for (int place = 0; place < table.width(rules); place++) {
        float score = table.scores().get(row, place);
        if (score > NONE) {
          int token = table.tokens().get(row, place);
          all.add(new Candidate(row, place, token, score, table.owed().get(row, place)));
        }
      }
    }
    all.sort(BEST_FIRST);
    if (beam == 1) {
      return ofLoneHypothesis(all, table, rules, position);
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

  private static BeamSelection ofLoneHypothesis(
      List<Candidate> all, BeamCandidates table, BeamRules rules, int position) {
    Beams.Draw draw = table.settings().draw();
    Candidate pick =
        draw.isRandom()
            ? all.stream()
                .limit(draw.topK() == 0 ? all.size() : draw.topK())
                .max(
                    Comparator.comparingDouble(
                        c -> table.noisyScore(c.row(), c.place(), rules, position)))
                .orElse(null)
            : first(all, _ -> true, false);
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
