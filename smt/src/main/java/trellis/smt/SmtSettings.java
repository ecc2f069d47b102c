package trellis.smt;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import trellis.pipeline.corpus.Languages;
import trellis.runs.Added;
import trellis.smt.align.Aligner;
import trellis.smt.lm.KneserNey;
import trellis.smt.rules.Grammar;
import trellis.smt.search.Beam;
import trellis.smt.search.Feature;
import trellis.smt.syntax.Binarization;
import trellis.smt.tuning.Tuner;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/**
 * All that decides a statistical system, its data aside.
 *
 * @param system {@link #TAT} or {@link #PHRASE}
 * @param tokenized whether the text is split into tokens already, in training and ever after
 * @param maxLength a training pair with more words on a side is left out
 * @param segments whether raw text in a script without spaces is cut into words. Chinese always is
 */
public record SmtSettings(
    String system,
    String sourceLang,
    String targetLang,
    boolean tokenized,
    @Flag(
            name = "--max-length",
            help = "Leave out pairs with more words on a side.",
            min = 1,
            max = 1000)
        int maxLength,
    @Flag(name = "--seed", help = "Of every random choice.") long seed,
    Training training,
    Search search,
    Tuner.Settings tuning,
    @Added(before = "false") boolean segments) {

  /** Tree-to-string templates. */
  public static final String TAT = "tat";

  /** The phrase-based baseline. */
  public static final String PHRASE = "phrase";

  public static final int DEFAULT_MAX_LENGTH = 100;

  /**
   * What is learnt from the training text.
   *
   * @param lmOrder of each language model that the run estimates
   */
  public record Training(
      Aligner.Settings alignment,
      @Flag(
              name = "--binarize",
              label = "SIDE",
              help = "Split wide nodes: ${COMPLETION-CANDIDATES}.",
              only = TAT)
          Binarization binarization,
      Grammar.Limits limits,
      @Flag(name = "--lm-order", help = "Of the language models that the run estimates.")
          int lmOrder) {
    public static final Training DEFAULT =
        new Training(Aligner.Settings.DEFAULT, Binarization.RIGHT, Grammar.Limits.DEFAULT, 4);

    public Training {
      KneserNey.requireOrder(lmOrder);
    }
  }

  /**
   * How a sentence is translated.
   *
   * @param features those whose weights are tuned; the rest have none
   * @param forest how many more parses to pack with each sentence's tree; 0 for none
   * @param forestWords a longer sentence gets no more parses, whose cost is cubic in its length
   * @param fluency whether to try the fluency pass, which stays on if it raises validation BLEU
   */
  public record Search(
      List<Feature> features,
      Beam beam,
      @Flag(
              name = "--forest",
              label = "K",
              help = "Translate a forest, with up to K more parses of each sentence.",
              min = 0,
              max = 1000,
              only = TAT)
          int forest,
      @Flag(
              name = "--forest-words",
              help = "A longer sentence keeps its one tree.",
              min = 1,
              only = TAT)
          int forestWords,
      boolean fluency) {
    public static final int DEFAULT_FOREST_WORDS = 30;

    public Search {
      if (features.isEmpty()) {
        throw new InputException("a system needs at least one feature");
      }
      Ranges.check(Search.class, features, beam, forest, forestWords, fluency);
      features = List.copyOf(EnumSet.copyOf(features));
    }
  }

  public SmtSettings {
    if (!supports(system)) {
      throw new InputException("'" + system + "' is not a statistical system: use tat or phrase");
    }
    Ranges.check(
        SmtSettings.class,
        system,
        sourceLang,
        targetLang,
        tokenized,
        maxLength,
        seed,
        training,
        search,
        tuning,
        segments);
    Grammar.Limits limits = training.limits();
    if (system.equals(TAT) && limits.height() == 0) {
      throw new InputException("templates need a height of 1 or more");
    }
    if (limits.phraseLength() == 0 && (system.equals(PHRASE) || search.fluency())) {
      throw new InputException(
          "the phrase system and the fluency pass need a phrase length above 0");
    }
    if (system.equals(PHRASE) && search.forest() > 0) {
      throw new InputException("the phrase system reads no parses, so it has no use for a forest");
    }
  }

  /** The default settings of a system, for raw or tokenised text. */
  public static SmtSettings of(
      String system, String sourceLang, String targetLang, boolean tokenized) {
    List<Feature> features = defaultFeatures(system, /* phrases= */ true, /* forest= */ false);
    return new SmtSettings(
        system,
        sourceLang,
        targetLang,
        tokenized,
        DEFAULT_MAX_LENGTH,
        1,
        Training.DEFAULT,
        new Search(features, Beam.DEFAULT, 0, Search.DEFAULT_FOREST_WORDS, system.equals(TAT)),
        Tuner.Settings.DEFAULT,
        !tokenized && (WordSegmenter.needsIcu(sourceLang) || WordSegmenter.needsIcu(targetLang)));
  }

  public static boolean supports(String system) {
    return system.equals(TAT) || system.equals(PHRASE);
  }

  /** For the baseline, Pharaoh's eight. For templates, every feature that can vary. */
  public static List<Feature> defaultFeatures(String system, boolean phrases, boolean forest) {
    Set<Feature> features = EnumSet.allOf(Feature.class);
    if (system.equals(PHRASE)) {
      features.removeAll(Set.of(Feature.DEFAULTS, Feature.PHRASES, Feature.RARITY));
    } else {
      features.remove(Feature.DISTORTION);
    }
    if (!phrases) {
      features.remove(Feature.PHRASES);
    }
    if (!forest) {
      features.remove(Feature.PARSE);
    }
    return List.copyOf(features);
  }

  SmtSettings with(Search other) {
    return new SmtSettings(
        system,
        sourceLang,
        targetLang,
        tokenized,
        maxLength,
        seed,
        training,
        other,
        tuning,
        segments);
  }

  boolean parses() {
    return system.equals(TAT);
  }

  Languages languages() {
    return new Languages(sourceLang, targetLang, tokenized);
  }
}
