package trellis.smt.search;

import it.unimi.dsi.fastutil.ints.IntArrays;
import it.unimi.dsi.fastutil.objects.Object2ObjectOpenCustomHashMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;

/**
 * Cube pruning (Huang and Chiang 2007) for one node at a time. Each matched source is a grid, with
 * an axis for its rules and one for each variable's stack. A cell is reached from just one
 * neighbour, by raising the axes in order, so no set of visited cells is needed.
 */
final class Cube {
  private final Beam beam;
  private final Joiner joiner;
  private final PriorityQueue<Cell> frontier = new PriorityQueue<>();

  @SuppressWarnings("UndefinedEquals") // The strategy compares the arrays' contents.
  private final Map<int[], SearchState> byBoundary =
      new Object2ObjectOpenCustomHashMap<>(IntArrays.HASH_STRATEGY);

  Cube(Beam beam, Joiner joiner) {
    this.beam = beam;
    this.joiner = joiner;
  }

  /** Adds a grid. {@code bonus} is the weighted score of the site itself. */
  void add(Site site, float bonus, Choice[] choices, SearchState[][] stacks) {
    push(new Grid(site, bonus, choices, stacks), new int[1 + stacks.length], 0);
  }

  /** The node's stack, the best first. The cube is then ready for the next node. */
  SearchState[] finish() {
    List<SearchState> stack = new ArrayList<>();
    float best = Float.NEGATIVE_INFINITY;
    for (int pops = 0; pops < beam.size() && !frontier.isEmpty(); pops++) {
      Cell cell = frontier.remove();
      if (cell.score < best - beam.threshold()) {
        break;
      }
      best = Math.max(best, cell.score);
      SearchState same = byBoundary.get(cell.boundary);
      if (same == null) {
        stack.add(new SearchState(cell.boundary, cell));
        byBoundary.put(cell.boundary, stack.getLast());
      } else {
        same.recombine(cell);
      }
      pushNeighbours(cell);
    }
    frontier.clear();
    byBoundary.clear();
    // The language models disturb the order of the pops.
    stack.sort((a, b) -> Float.compare(b.score(), a.score()));
    while (stack.getLast().score() < best - beam.threshold()) {
      stack.removeLast();
    }
    return stack.toArray(Edge.NO_TAILS);
  }

  private void pushNeighbours(Cell cell) {
    Grid grid = cell.grid;
    for (int axis = cell.axis; axis < cell.ranks.length; axis++) {
      int length = axis == 0 ? grid.choices.length : grid.stacks[axis - 1].length;
      if (cell.ranks[axis] + 1 < length) {
        int[] ranks = cell.ranks.clone();
        ranks[axis]++;
        push(grid, ranks, axis);
      }
    }
  }

  private void push(Grid grid, int[] ranks, int axis) {
    Choice choice = grid.choices[ranks[0]];
    var tails = new SearchState[grid.stacks.length];
    float score = grid.bonus + choice.score;
    joiner.begin();
    int run = 0;
    for (int part : choice.parts) {
      int[] piece;
      if (part == Choice.RUN) {
        piece = choice.runs[run++];
      } else {
        SearchState tail = grid.stacks[part][ranks[1 + part]];
        tails[part] = tail;
        score += tail.score();
        piece = tail.boundary;
      }
      score += joiner.append(piece);
    }
    frontier.add(new Cell(grid, choice, ranks, axis, tails, score, joiner.boundary()));
  }

  private static final class Grid {
    final Site site;
    final float bonus;
    final Choice[] choices;
    final SearchState[][] stacks;

    Grid(Site site, float bonus, Choice[] choices, SearchState[][] stacks) {
      this.site = site;
      this.bonus = bonus;
      this.choices = choices;
      this.stacks = stacks;
    }
  }

  private static final class Cell extends Edge implements Comparable<Cell> {
    final Grid grid;
    final int[] ranks;

    /** The axis last raised. Those before it stay as they are. */
    final int axis;

    final int[] boundary;

    Cell(
        Grid grid,
        Choice choice,
        int[] ranks,
        int axis,
        SearchState[] tails,
        float score,
        int[] boundary) {
      super(choice.rule, grid.site, tails, score);
      this.grid = grid;
      this.ranks = ranks;
      this.axis = axis;
      this.boundary = boundary;
    }

    @Override
    public int compareTo(Cell other) {
      return Float.compare(other.score, score);
    }
  }
}
