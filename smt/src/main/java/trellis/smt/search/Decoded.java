package trellis.smt.search;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import trellis.smt.align.Links;
import trellis.smt.rules.Rule;

/** A translation that a decoder found, with the derivation behind it. */
public final class Decoded {
  private static final Pattern LIKE_A_VARIABLE = Pattern.compile("\"*X[0-9]+\"*");

  private final Model model;
  private final List<String> source;
  private final Derivation derivation;

  Decoded(Model model, List<String> source, Derivation derivation) {
    this.model = model;
    this.source = source;
    this.derivation = derivation;
  }

  public List<String> source() {
    return source;
  }

  public List<String> words() {
    return Collections.unmodifiableList(derivation.words);
  }

  /** The weighted sum of the features, as the search computed it. */
  public double score() {
    return derivation.score;
  }

  /** The features, indexed as {@link Feature} says. */
  public double[] features() {
    var features = new double[model.width()];
    addFeatures(derivation, features);
    for (int m = 0; m < model.languageModels().size(); m++) {
      features[Feature.LANGUAGE_MODEL.index() + m] = model.languageModels().get(m).score(words());
    }
    return features;
  }

  private static void addFeatures(Derivation part, double[] features) {
    if (part.edge.rule != null && part.edge.site != null) {
      Feature.add(part.edge.rule, features);
      part.edge.site.addFeatures(features);
    }
    for (Derivation tail : part.tails) {
      addFeatures(tail, features);
    }
  }

  /** The links between source and output words, composed from those of the rules. */
  public Links links() {
    var links = new IntArrayList();
    addLinks(derivation, 0, links);
    return Links.of(links.toIntArray());
  }

  private static void addLinks(Derivation part, int offset, IntArrayList links) {
    if (part.extendsTails()) {
      for (Derivation tail : part.tails) {
        addLinks(tail, offset, links);
        offset += tail.words.size();
      }
    }
    Rule rule = part.edge.rule;
    Site site = part.edge.site;
    if (rule == null || site == null) {
      return;
    }
    var outputPositions = new int[rule.target().length];
    for (int place = 0; place < outputPositions.length; place++) {
      outputPositions[place] = offset;
      int symbol = rule.target()[place];
      if (symbol < 0) {
        addLinks(part.tails.get(~symbol), offset, links);
      }
      offset += symbol < 0 ? part.tails.get(~symbol).words.size() : 1;
    }
    var sourcePositions = new IntArrayList();
    addOwnWords(site, sourcePositions);
    for (int link : rule.links()) {
      links.add(
          Links.pack(
              sourcePositions.getInt(Links.sourceOf(link)), outputPositions[Links.targetOf(link)]));
    }
  }

  /** Adds the positions of the words that a rule spells out, as against those of its variables. */
  private static void addOwnWords(Site site, IntArrayList positions) {
    if (site instanceof Fragment fragment && (fragment.isVariable() || !fragment.node().isTag())) {
      fragment.children().forEach(child -> addOwnWords(child, positions));
    } else {
      for (int j = site.start(); j < site.end(); j++) {
        positions.add(j);
      }
    }
  }

  /** The rules used: templates from the top down, and phrases in the order of the output. */
  public List<Step> steps() {
    var steps = new ArrayList<Step>();
    addSteps(derivation, 0, steps);
    return steps;
  }

  private void addSteps(Derivation part, int depth, List<Step> steps) {
    if (part.extendsTails()) {
      part.tails.forEach(tail -> addSteps(tail, depth, steps));
    }
    if (part.edge.rule != null && part.edge.site != null) {
      steps.add(step(part.edge.rule, part.edge.site, depth));
    }
    if (!part.extendsTails()) {
      part.tails.forEach(tail -> addSteps(tail, depth + 1, steps));
    }
  }

  Step step(Rule rule, Site site, int depth) {
    var target = new StringJoiner(" ");
    for (int place = 0; place < rule.target().length; place++) {
      if (rule.target()[place] < 0) {
        target.add("X" + -rule.target()[place]);
      } else {
        String word = model.grammar().word(rule, place);
        target.add(LIKE_A_VARIABLE.matcher(word).matches() ? '"' + word + '"' : word);
      }
    }
    return new Step(
        depth,
        site.start(),
        site.end(),
        rule.kind(),
        site.describe(source),
        target.toString(),
        Math.exp(rule.direct()),
        rule.count());
  }
}
