package trellis.text.pretrained;

import com.fasterxml.jackson.databind.JsonNode;
import it.unimi.dsi.fastutil.ints.IntList;

/**
 * Builds the {@code pre_tokenizer} of a tokenizer.json. Each step cuts text into words, or respells
 * it, and hands the result to the next; the last hands it to the model.
 */
final class PreTokenizers {
  private static final String GPT2_WORD =
      "'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

  /** What becomes of the text that a pattern matches. */
  private enum Behavior {
    REMOVED,
    ISOLATED,
    MERGED_WITH_PREVIOUS,
    MERGED_WITH_NEXT,
    CONTIGUOUS;

    /** Whether two neighbouring spans are one word, given which of them match. */
    boolean joins(boolean left, boolean right) {
      return switch (this) {
        case REMOVED, ISOLATED -> false;
        case MERGED_WITH_PREVIOUS -> right && !left;
        case MERGED_WITH_NEXT -> left && !right;
        case CONTIGUOUS -> left == right;
      };
    }
  }

  private PreTokenizers() {}

  static Segmenter of(JsonNode file, Segmenter model) {
    Segmenter next = model;
    for (Declared step : Declared.steps(file, "pre_tokenizer", "pretokenizers").reversed()) {
      next = step(step, next);
    }
    return next;
  }

  private static Segmenter step(Declared step, Segmenter next) {
    return switch (step.type()) {
      case "ByteLevel" ->
          byteLevel(step.flag("add_prefix_space", true), step.flag("use_regex", true), next);
      case "Metaspace" -> metaspace(step, next);
      case "Split" -> new Split(step.pattern(), behavior(step), step.flag("invert", false), next);
      case "Digits" ->
          split(
              "\\p{N}",
              step.flag("individual_digits", false) ? Behavior.ISOLATED : Behavior.CONTIGUOUS,
              next);
      case "Punctuation" -> split("[\\p{P}$+<=>^`|~]", behavior(step), next);
      case "WhitespaceSplit" -> atWhitespace(next);
      case "Whitespace" ->
          new Split(TextPattern.builtIn("\\w+|[^\\w\\s]+"), Behavior.REMOVED, true, next);
      default -> throw step.notImplemented();
    };
  }

  private static Behavior behavior(Declared step) {
    return switch (step.fields().path("behavior").asText("Isolated")) {
      case "Removed" -> Behavior.REMOVED;
      case "Isolated" -> Behavior.ISOLATED;
      case "MergedWithPrevious" -> Behavior.MERGED_WITH_PREVIOUS;
      case "MergedWithNext" -> Behavior.MERGED_WITH_NEXT;
      case "Contiguous" -> Behavior.CONTIGUOUS;
      default -> throw step.notImplemented("behavior");
    };
  }

  private static Segmenter split(String regex, Behavior behavior, Segmenter next) {
    return new Split(TextPattern.builtIn(regex), behavior, false, next);
  }

  static Segmenter atWhitespace(Segmenter next) {
    return split("\\s", Behavior.REMOVED, next);
  }

  /** GPT-2's, which writes each byte as a letter. */
  static Segmenter byteLevel(boolean addsSpace, boolean splits, Segmenter next) {
    Segmenter letters = (word, first, ids) -> next.encode(BytePieces.toLetters(word), first, ids);
    Segmenter words = splits ? split(GPT2_WORD, Behavior.ISOLATED, letters) : letters;
    return (text, first, ids) ->
        words.encode(addsSpace && !text.startsWith(" ") ? " " + text : text, first, ids);
  }

  private static Segmenter metaspace(Declared step, Segmenter next) {
    String space = step.text("replacement");
    if (space.length() != 1) {
      throw step.notImplemented("replacement");
    }
    boolean always = step.prependScheme().equals("always");
    boolean onlyFirst = step.prependScheme().equals("first");
    Segmenter words =
        step.flag("split", true)
            ? new Split(TextPattern.literal(space), Behavior.MERGED_WITH_NEXT, false, next)
            : next;
    return (text, first, ids) -> {
      String spaced = text.replace(' ', space.charAt(0));
      boolean prepends = (always || (onlyFirst && first)) && !spaced.startsWith(space);
      words.encode(prepends ? space + spaced : spaced, first, ids);
    };
  }

  /** With {@code invert}, the behaviour is that of the text between the matches. */
  private record Split(TextPattern pattern, Behavior behavior, boolean invert, Segmenter next)
      implements Segmenter {
    @Override
    public void encode(String text, boolean first, IntList ids) {
      var words = new Words(text, first, ids);
      pattern.find(text, words);
      words.finish();
    }

    /** Joins the spans of one text into words. */
    private final class Words implements TextPattern.Matches {
      private final String text;
      private final boolean first;
      private final IntList ids;
      private int wordStart;
      private int wordEnd;
      private boolean lastMatches;

      Words(String text, boolean first, IntList ids) {
        this.text = text;
        this.first = first;
        this.ids = ids;
      }

      @Override
      public void accept(int start, int end) {
        if (start > wordEnd) {
          addSpan(start, invert);
        }
        addSpan(end, !invert);
      }

      void finish() {
        if (wordEnd < text.length()) {
          addSpan(text.length(), invert);
        }
        endWord();
      }

      private void addSpan(int end, boolean matches) {
        if (!behavior.joins(lastMatches, matches)) {
          endWord();
        }
        wordEnd = end;
        lastMatches = matches;
      }

      private void endWord() {
        if (wordEnd > wordStart && !(behavior == Behavior.REMOVED && lastMatches)) {
          next.encode(text.substring(wordStart, wordEnd), first && wordStart == 0, ids);
        }
        wordStart = wordEnd;
      }
    }
  }
}
