package trellis.smt.search;

import org.jspecify.annotations.Nullable;
import trellis.smt.rules.Rule;

/**
 * One way to build a candidate: a rule over other candidates, its tails. Tails that no variable of
 * the rule names come before its words; that is how a phrase extends a hypothesis.
 */
class Edge {
  static final SearchState[] NO_TAILS = {};

  /** With the site, null at the start and the end of a sentence. */
  final @Nullable Rule rule;

  final @Nullable Site site;
  final SearchState[] tails;

  /** With the best derivation of each tail. Any other changes it by just its own difference. */
  final float score;

  /** Another way to build the same candidate. */
  @Nullable Edge rival;

  Edge(@Nullable Rule rule, @Nullable Site site, SearchState[] tails, float score) {
    this.rule = rule;
    this.site = site;
    this.tails = tails;
    this.score = score;
  }
}
