package trellis.smt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import trellis.smt.rules.Rule;
import trellis.smt.rules.RuleTable;
import trellis.smt.syntax.Forest;
import trellis.smt.syntax.Node;

/** Translates a tree or a forest from the bottom up, with one stack of candidates a node. */
public final class TreeDecoder extends ForestDecoder {
  private static final SearchState[][] NO_STACKS = {};

  public TreeDecoder(Model model, double[] weights, Beam beam) {
    super(model, weights, beam);
  }

  @Override
  SearchState search(Forest sentence, BitSet ordered) {
    return new Search(sentence, ordered).run();
  }

  private final class Search {
    private final Forest forest;
    private final BitSet ordered;
    private final int[] words;
    private final Matcher matcher;
    private final Joiner joiner = scoring.joiner();
    private final Cube cube = new Cube(scoring.beam, joiner);
    private final SearchState[][] stacks;
    private final List<Node> variables = new ArrayList<>();

    /** The current node's words in the phrase table, and whether a template has taken them in. */
    private long phrase;

    private boolean phraseMerged;

    Search(Forest forest, BitSet ordered) {
      this.ordered = ordered;
      this.forest = forest;
      words = scoring.grammar.sourceIds(forest.words());
      matcher = new Matcher(forest, words, scoring.grammar);
      stacks = new SearchState[forest.nodes().size()][];
    }

    SearchState run() {
      for (Node node : forest.nodes()) {
        offerRules(node);
        stacks[node.index()] = cube.finish();
      }
      SearchState[] top = stacks[stacks.length - 1];
      var goal = new SearchState(top[0].boundary, asSentence(top[0]));
      for (int k = 1; k < top.length; k++) {
        goal.recombine(asSentence(top[k]));
      }
      return goal;
    }

    private Edge asSentence(SearchState candidate) {
      joiner.beginSentence();
      float score = candidate.score() + joiner.append(candidate.boundary) + joiner.endSentence();
      return new Edge(null, null, new SearchState[] {candidate}, score);
    }

    private void offerRules(Node node) {
      phrase = scoring.grammar.phrase(words, node.start(), node.end());
      phraseMerged = false;
      boolean hasPhrases = RuleTable.hasRules(phrase);
      matcher.begin();
      if (node.isTag()) {
        Fragment tag = matcher.matchTag(node);
        if (!offerTemplates(tag) && !hasPhrases) {
          offerDefault(tag, Rule.copying(forest.words().get(node.start())));
        }
      }
      for (Node.Branch branch : node.branches()) {
        boolean matched = hasPhrases;
        for (Fragment fragment : matcher.match(node, branch)) {
          matched |= offerTemplates(fragment);
        }
        // At no cost, a default rule would beat every template. With one, it may compete.
        if (!matched || scoring.weight(Feature.DEFAULTS) > 0) {
          List<Fragment> children = branch.children().stream().map(Fragment::variable).toList();
          offerDefault(
              new Fragment(node, false, children, RuleTable.NOWHERE, branch.logProbability()),
              Rule.joining(children.size()));
        }
      }
      if (hasPhrases && !phraseMerged) {
        cube.add(
            new Site.Words(node.start(), node.end(), node.bestLogProbability(), 0),
            scoring.weight(Feature.PARSE) * node.bestLogProbability(),
            scoring.choices(RuleTable.NOWHERE, phrase, joiner),
            NO_STACKS);
      }
    }

    /** Returns whether the fragment has any templates. */
    private boolean offerTemplates(Fragment fragment) {
      if (!RuleTable.hasRules(fragment.place())) {
        return false;
      }
      SearchState[][] below = variableStacks(fragment);
      boolean wholeSubtree = below.length == 0;
      phraseMerged |= wholeSubtree;
      Choice[] choices =
          scoring.choices(fragment.place(), wholeSubtree ? phrase : RuleTable.NOWHERE, joiner);
      if (!ordered.isEmpty()) {
        choices = Arrays.stream(choices).filter(this::keepsOrder).toArray(Choice[]::new);
        if (choices.length == 0) {
          return false;
        }
      }
      cube.add(fragment, scoring.weight(Feature.PARSE) * fragment.parse(), choices, below);
      return true;
    }

    /** Whether a rule leaves those of the current variables that hold ordered words in order. */
    private boolean keepsOrder(Choice choice) {
      int last = -1;
      for (int part : choice.parts) {
        int word = part == Choice.RUN ? -1 : ordered.nextSetBit(variables.get(part).start());
        if (word >= 0 && word < variables.get(part).end()) {
          if (word < last) {
            return false;
          }
          last = word;
        }
      }
      return true;
    }

    private void offerDefault(Fragment fragment, Rule rule) {
      cube.add(
          fragment,
          scoring.weight(Feature.PARSE) * fragment.parse(),
          scoring.only(rule, joiner),
          variableStacks(fragment));
    }

    private SearchState[][] variableStacks(Fragment fragment) {
      variables.clear();
      fragment.collectVariables(variables);
      var below = new SearchState[variables.size()][];
      for (int k = 0; k < below.length; k++) {
        below[k] = stacks[variables.get(k).index()];
      }
      return below;
    }
  }
}
