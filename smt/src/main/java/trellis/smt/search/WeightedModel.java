package trellis.smt.search;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import trellis.smt.rules.Grammar;
import trellis.smt.rules.Rule;
import trellis.smt.rules.RuleTable;
import trellis.smt.storage.LongTable;

/** A model under fixed weights, which remembers each source's best rules. Threads may share one. */
final class WeightedModel {
  private static final int MOST_CACHED = 100_000;
  private static final Choice[] NONE = {};

  final Model model;
  final Grammar grammar;
  final Beam beam;
  private final double[] weights;
  private final ConcurrentHashMap<Long, Choice[]> ranked = new ConcurrentHashMap<>();

  WeightedModel(Model model, double[] weights, Beam beam) {
    if (weights.length != model.width()) {
      throw new IllegalArgumentException(
          weights.length + " weights for " + model.width() + " features");
    }
    this.model = model;
    this.grammar = model.grammar();
    this.weights = weights.clone();
    this.beam = beam;
  }

  float weight(Feature feature) {
    return (float) weights[feature.index()];
  }

  Joiner joiner() {
    return new Joiner(model, weights);
  }

  Choice[] only(Rule rule, Joiner joiner) {
    return new Choice[] {new Choice(rule, weights, joiner)};
  }

  /**
   * The best rules, in order, at a place in the templates and one in the phrases. Either may be
   * nowhere. A target that both have takes the higher of each score.
   */
  Choice[] choices(long template, long phrase, Joiner joiner) {
    if (!RuleTable.hasRules(template) && !RuleTable.hasRules(phrase)) {
      return NONE;
    }
    Long key = LongTable.pair(RuleTable.symbol(template), RuleTable.symbol(phrase));
    Choice[] choices = ranked.get(key);
    if (choices == null) {
      choices =
          rank(merge(grammar.templates().rules(template), grammar.phrases().rules(phrase)), joiner);
      if (ranked.size() >= MOST_CACHED) {
        ranked.clear();
      }
      ranked.put(key, choices);
    }
    return choices;
  }

  private static List<Rule> merge(List<Rule> templates, List<Rule> phrases) {
    var merged = new ArrayList<>(templates);
    for (Rule phrase : phrases) {
      int same = 0;
      while (same < templates.size()
          && !Arrays.equals(templates.get(same).target(), phrase.target())) {
        same++;
      }
      if (same < templates.size()) {
        merged.set(same, templates.get(same).max(phrase));
      } else {
        merged.add(phrase);
      }
    }
    return merged;
  }

  private Choice[] rank(List<Rule> rules, Joiner joiner) {
    var choices = new Choice[rules.size()];
    for (int k = 0; k < choices.length; k++) {
      choices[k] = new Choice(rules.get(k), weights, joiner);
    }
    Arrays.sort(choices, (a, b) -> Float.compare(b.score, a.score));
    return Arrays.copyOf(choices, Math.min(choices.length, beam.rules()));
  }
}
