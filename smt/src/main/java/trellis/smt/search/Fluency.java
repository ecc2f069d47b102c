package trellis.smt.search;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.smt.align.AlignedSpans;
import trellis.smt.align.AlignedSpans.Span;
import trellis.smt.rules.Rule;
import trellis.smt.rules.RuleTable;

/**
 * Edits a finished translation with bilingual phrases, constituents or not, that the language
 * models prefer. Threads may share one.
 */
public final class Fluency {
  /** Above the rounding between two ways of scoring the same words. */
  private static final float LEAST_RISE = 1e-4f;

  private final WeightedModel scoring;
  private final double margin;

  /** A translation's words after editing, and the phrases that were put in, in that order. */
  public record Edited(List<String> words, List<Step> edits) {}

  /**
   * An edit must raise the weighted language-model and length score, and that rise plus the
   * phrase's own weighted scores must pass {@code margin}.
   */
  public Fluency(ForestDecoder decoder, double margin) {
    // Sharing the decoder's scoring shares its ranked phrases.
    this.scoring = decoder.scoring;
    this.margin = margin;
  }

  /** Applies the best edit, freezes its words, and repeats while any is allowed. */
  public Edited improve(Decoded translation) {
    Joiner joiner = scoring.joiner();
    List<String> words = new ArrayList<>(translation.words());
    List<Slot> slots = slots(translation, joiner);
    var edits = new ArrayList<Step>();
    Edit edit;
    while ((edit = bestEdit(words, slots, joiner)) != null) {
      Slot used = edit.slot();
      List<String> replaced = words.subList(used.output().start(), used.output().end());
      replaced.clear();
      replaced.addAll(wordsOf(edit.rule()));
      edits.add(translation.step(edit.rule(), used.source(), 0));
      int growth = edit.rule().target().length - (used.output().end() - used.output().start());
      slots =
          slots.stream()
              .filter(slot -> !slot.overlaps(used))
              .map(slot -> slot.after(used, growth))
              .toList();
    }
    return new Edited(words, edits);
  }

  /** Source words that have phrases, and the output that they alone gave. */
  private record Slot(Site.Words source, Span output, List<Choice> choices) {
    boolean overlaps(Slot other) {
      return (source.start() < other.source.end() && other.source.start() < source.end())
          || (output.start() < other.output.end() && other.output.start() < output.end());
    }

    Slot after(Slot edited, int growth) {
      return output.start() < edited.output.start()
          ? this
          : new Slot(source, new Span(output.start() + growth, output.end() + growth), choices);
    }
  }

  private record Edit(Slot slot, Rule rule) {}

  private List<Slot> slots(Decoded translation, Joiner joiner) {
    int[] source = scoring.grammar.sourceIds(translation.source());
    var spans = new AlignedSpans(translation.links(), source.length, translation.words().size());
    var slots = new ArrayList<Slot>();
    for (int start = 0; start < source.length; start++) {
      long place = RuleTable.ROOT;
      for (int end = start + 1; end <= source.length && place != RuleTable.NOWHERE; end++) {
        place = scoring.grammar.phrases().next(place, source[end - 1]);
        Span output = spans.consistentTarget(start, end);
        if (RuleTable.hasRules(place) && !output.isEmpty()) {
          List<Choice> choices = List.of(scoring.choices(RuleTable.NOWHERE, place, joiner));
          slots.add(new Slot(new Site.Words(start, end, 0, 0), output, choices));
        }
      }
    }
    return slots;
  }

  private @Nullable Edit bestEdit(List<String> words, List<Slot> slots, Joiner joiner) {
    var sentence = new Context(words, joiner);
    Edit best = null;
    double highest = margin;
    for (Slot slot : slots) {
      List<String> present = words.subList(slot.output().start(), slot.output().end());
      float before = sentence.score(slot.output(), present);
      for (Choice choice : slot.choices()) {
        float rise = sentence.score(slot.output(), choice) - before;
        if (rise > LEAST_RISE && rise + translationScore(choice.rule) > highest) {
          highest = rise + translationScore(choice.rule);
          best = new Edit(slot, choice.rule);
        }
      }
    }
    return best;
  }

  private float translationScore(Rule rule) {
    return scoring.weight(Feature.DIRECT) * rule.direct()
        + scoring.weight(Feature.INVERSE) * rule.inverse()
        + scoring.weight(Feature.LEXICAL_INVERSE) * rule.lexicalInverse()
        + scoring.weight(Feature.LEXICAL_DIRECT) * rule.lexicalDirect();
  }

  private List<String> wordsOf(Rule rule) {
    var words = new ArrayList<String>();
    for (int place = 0; place < rule.target().length; place++) {
      words.add(scoring.grammar.word(rule, place));
    }
    return words;
  }

  /** The boundaries of a sentence's prefixes and suffixes, so that an edit is scored in place. */
  private final class Context {
    private final Joiner joiner;
    private final int[][] prefixes;
    private final int[][] suffixes;

    Context(List<String> words, Joiner joiner) {
      this.joiner = joiner;
      prefixes = new int[words.size() + 1][];
      suffixes = new int[words.size() + 1][];
      joiner.beginSentence();
      for (int i = 0; i < words.size(); i++) {
        prefixes[i] = joiner.boundary();
        joiner.append(words.get(i));
      }
      joiner.begin();
      suffixes[words.size()] = joiner.boundary();
      for (int i = words.size() - 1; i >= 0; i--) {
        joiner.begin();
        joiner.append(words.get(i));
        joiner.append(suffixes[i + 1]);
        suffixes[i] = joiner.boundary();
      }
    }

    /** The sentence's score with some words in a span, less a constant of that span. */
    float score(Span span, List<String> words) {
      joiner.begin(prefixes[span.start()]);
      float score = scoring.weight(Feature.WORDS) * words.size();
      for (String word : words) {
        score += joiner.append(word);
      }
      return score + rest(span);
    }

    /** The same, with a phrase's words. */
    float score(Span span, Choice phrase) {
      joiner.begin(prefixes[span.start()]);
      float score = scoring.weight(Feature.WORDS) * phrase.rule.target().length + phrase.runScore;
      return score + joiner.append(phrase.runs[0]) + rest(span);
    }

    private float rest(Span span) {
      return joiner.append(suffixes[span.end()]) + joiner.endSentence();
    }
  }
}
