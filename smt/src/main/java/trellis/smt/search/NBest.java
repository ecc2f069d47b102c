package trellis.smt.search;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.smt.rules.Grammar;

/**
 * Lists the best distinct strings of a search's hypergraph, lazily (Huang and Chiang 2005). Repeats
 * are dropped at every candidate and not just at the top, where the many derivations of one string
 * would crowd out all others.
 */
final class NBest {
  private final Grammar grammar;
  private final IdentityHashMap<SearchState, Ranking> rankings = new IdentityHashMap<>();

  private NBest(Grammar grammar) {
    this.grammar = grammar;
  }

  /** Up to {@code count} translations of a sentence, the best first. */
  static List<Decoded> of(SearchState goal, int count, List<String> source, Model model) {
    var lists = new NBest(model.grammar());
    var translations = new ArrayList<Decoded>();
    while (translations.size() < count) {
      Derivation next = lists.derivation(goal, translations.size());
      if (next == null) {
        break;
      }
      translations.add(new Decoded(model, source, next));
    }
    return translations;
  }

  private @Nullable Derivation derivation(SearchState candidate, int rank) {
    return rankings.computeIfAbsent(candidate, Ranking::new).get(rank);
  }

  /** An edge with a rank for each tail. Only ranks from {@code axis} on may rise further. */
  private static final class Cell {
    final Edge edge;
    final int[] ranks;
    final int axis;
    final float score;

    Cell(Edge edge, int[] ranks, int axis, float score) {
      this.edge = edge;
      this.ranks = ranks;
      this.axis = axis;
      this.score = score;
    }

    Cell(Edge edge) {
      this(edge, new int[edge.tails.length], 0, edge.score);
    }
  }

  private final class Ranking {
    private final SearchState candidate;
    private final List<Derivation> found = new ArrayList<>();
    private final Set<List<String>> seen = new HashSet<>();
    private final PriorityQueue<Cell> frontier =
        new PriorityQueue<>((a, b) -> Float.compare(b.score, a.score));
    private @Nullable Cell last;

    Ranking(SearchState candidate) {
      this.candidate = candidate;
    }

    @Nullable Derivation get(int rank) {
      if (found.isEmpty()) {
        last = new Cell(candidate.best);
        found.add(build(last));
      }
      if (rank > 0 && seen.isEmpty()) {
        seen.add(found.getFirst().words);
        for (Edge edge = candidate.best.rival; edge != null; edge = edge.rival) {
          frontier.add(new Cell(edge));
        }
      }
      while (found.size() <= rank && last != null) {
        addSuccessors(last);
        last = frontier.poll();
        if (last != null) {
          Derivation next = build(last);
          if (seen.add(next.words)) {
            found.add(next);
          }
        }
      }
      return rank < found.size() ? found.get(rank) : null;
    }

    private void addSuccessors(Cell cell) {
      for (int axis = cell.axis; axis < cell.ranks.length; axis++) {
        Derivation worse = derivation(cell.edge.tails[axis], cell.ranks[axis] + 1);
        if (worse != null) {
          int[] ranks = cell.ranks.clone();
          ranks[axis]++;
          frontier.add(
              new Cell(
                  cell.edge, ranks, axis, cell.score + (worse.score - tail(cell, axis).score)));
        }
      }
    }

    private Derivation tail(Cell cell, int axis) {
      return Objects.requireNonNull(derivation(cell.edge.tails[axis], cell.ranks[axis]));
    }

    private Derivation build(Cell cell) {
      var tails = new ArrayList<Derivation>(cell.ranks.length);
      for (int axis = 0; axis < cell.ranks.length; axis++) {
        tails.add(tail(cell, axis));
      }
      return new Derivation(cell.edge, tails, cell.score, grammar);
    }
  }
}
