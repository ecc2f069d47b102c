package trellis.smt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import trellis.smt.rules.Rule;
import trellis.smt.rules.RuleTable;
import trellis.smt.search.PhraseStack.Coverage;
import trellis.smt.search.PhraseStack.Hypothesis;
import trellis.smt.syntax.Forest;

/**
 * The phrase-based baseline (Koehn, Och and Marcu 2003). It builds the output from left to right,
 * with one stack for each number of source words covered, and ignores the sentence's tree.
 */
public final class PhraseDecoder extends ForestDecoder {
  public PhraseDecoder(Model model, double[] weights, Beam beam) {
    super(model, weights, beam);
  }

  @Override
  SearchState search(Forest sentence, BitSet ordered) {
    return new Search(sentence.words(), ordered).run();
  }

  private final class Search {
    private final int length;
    private final BitSet ordered;
    private final Joiner joiner = scoring.joiner();

    /** By start, and by length less one. */
    private final Choice[][][] phrases;

    /** By start and end: the best score of those words, without context or distortion. */
    private final float[][] future;

    private final List<PhraseStack> stacks = new ArrayList<>();

    Search(List<String> sentence, BitSet ordered) {
      this.ordered = ordered;
      length = sentence.size();
      int[] words = scoring.grammar.sourceIds(sentence);
      phrases = new Choice[length][][];
      future = new float[length + 1][length + 1];
      for (int start = length - 1; start >= 0; start--) {
        phrases[start] = phrasesFrom(start, words, sentence.get(start));
        estimateFuture(start);
      }
      for (int covered = 0; covered <= length; covered++) {
        stacks.add(new PhraseStack(scoring.beam));
      }
    }

    private Choice[][] phrasesFrom(int start, int[] words, String word) {
      var byLength = new ArrayList<Choice[]>();
      long place = RuleTable.ROOT;
      for (int j = start; j < length && place != RuleTable.NOWHERE; j++) {
        place = scoring.grammar.phrases().next(place, words[j]);
        byLength.add(scoring.choices(RuleTable.NOWHERE, place, joiner));
      }
      if (byLength.getFirst().length == 0) {
        byLength.set(0, scoring.only(Rule.copying(word), joiner));
      }
      return byLength.toArray(new Choice[0][]);
    }

    private void estimateFuture(int start) {
      Arrays.fill(future[start], start + 1, length + 1, Float.NEGATIVE_INFINITY);
      for (int split = start + 1; split <= start + phrases[start].length; split++) {
        Choice[] first = phrases[start][split - start - 1];
        for (int end = split; first.length > 0 && end <= length; end++) {
          future[start][end] = Math.max(future[start][end], first[0].score + future[split][end]);
        }
      }
    }

    SearchState run() {
      joiner.beginSentence();
      var nothing = new Edge(null, null, Edge.NO_TAILS, 0);
      stacks.getFirst().add(Coverage.NONE, joiner.boundary(), nothing, future[0][length]);
      for (int covered = 0; covered < length; covered++) {
        for (Hypothesis hypothesis : stacks.get(covered).finish()) {
          expand(hypothesis, covered);
        }
      }
      List<Hypothesis> complete = stacks.getLast().finish();
      var goal = new SearchState(new int[0], asSentence(complete.getFirst()));
      complete.subList(1, complete.size()).forEach(other -> goal.recombine(asSentence(other)));
      return goal;
    }

    private static Edge asSentence(Hypothesis complete) {
      return new Edge(null, null, new SearchState[] {complete}, complete.score());
    }

    private void expand(Hypothesis hypothesis, int covered) {
      Coverage coverage = hypothesis.coverage;
      int limit = scoring.beam.distortion();
      int last = Math.min(length - 1, coverage.next() + limit);
      for (int start = Math.max(coverage.gap(), coverage.next() - limit); start <= last; start++) {
        if (ordered.get(start) && !mayPlace(start, coverage)) {
          continue;
        }
        for (int end = start + 1; end <= start + phrases[start].length; end++) {
          if (coverage.has(end - 1) || (start > coverage.gap() && end - coverage.gap() > limit)) {
            break;
          }
          if (phrases[start][end - start - 1].length > 0) {
            extend(hypothesis, start, end, covered + end - start);
          }
        }
      }
    }

    private boolean mayPlace(int orderedWord, Coverage coverage) {
      int before = ordered.previousSetBit(orderedWord - 1);
      return before < coverage.gap() || coverage.has(before);
    }

    private void extend(Hypothesis hypothesis, int start, int end, int covered) {
      PhraseStack stack = stacks.get(covered);
      Coverage coverage = hypothesis.coverage.with(start, end);
      var site = new Site.Words(start, end, 0, Math.abs(start - hypothesis.coverage.next()));
      float before = hypothesis.score() - scoring.weight(Feature.DISTORTION) * site.jump();
      float rest = futureOf(coverage);
      SearchState[] tails = {hypothesis};
      for (Choice choice : phrases[start][end - start - 1]) {
        float score = before + choice.score;
        // Even if the words at the seam were certain, this would not be kept.
        if (!stack.admits(score - joiner.estimates(choice.runs[0]) + rest)) {
          continue;
        }
        joiner.begin(hypothesis.boundary);
        score += joiner.append(choice.runs[0]);
        if (covered == length) {
          score += joiner.endSentence();
        }
        if (stack.admits(score + rest)) {
          stack.add(coverage, joiner.boundary(), new Edge(choice.rule, site, tails, score), rest);
        }
      }
    }

    private float futureOf(Coverage coverage) {
      float total = 0;
      int start = coverage.gap();
      for (long bits = coverage.beyond(); bits != 0; bits &= bits - 1) {
        int position = coverage.gap() + Long.numberOfTrailingZeros(bits);
        total += future[start][position];
        start = position + 1;
      }
      return total + future[start][length];
    }
  }
}
