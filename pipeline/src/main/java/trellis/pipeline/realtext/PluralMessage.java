package trellis.pipeline.realtext;

import com.ibm.icu.text.MessagePattern;
import com.ibm.icu.text.MessagePattern.ArgType;
import com.ibm.icu.text.MessagePattern.Part;
import com.ibm.icu.text.PluralRules;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.text.Scripts;
import trellis.text.Segment;

/**
 * A text with ICU's {@code plural} or {@code select} arguments, taken apart. The text around them
 * and each branch are translated on their own. A plural gets the branches that the target language
 * needs, and the model sees {@code #} as a number that takes the branch's form.
 */
final class PluralMessage {
  /** Nested plurals multiply. A message with more texts than this is copied. */
  private static final int MOST_TEXTS = 2000;

  private static final List<String> FORMS = List.of("zero", "one", "two", "few", "many", "other");

  /** Makes a piece of the translated message from the translations of all its texts. */
  private interface Piece {
    String of(List<String> translations);
  }

  private final Segment whole;
  private final Treatment treatment;
  private final List<Segment> texts = new ArrayList<>();
  private final Piece root;

  private PluralMessage(Segment whole, List<Stretch> arguments, Treatment treatment) {
    this.whole = whole;
    this.treatment = treatment;
    var text = new Text(/* inBranch= */ false);
    int at = 0;
    for (Stretch argument : arguments) {
      text.segment.copy(at, argument.start());
      text.hide(new Argument(new MessagePattern(argument.text()), argument.start()).choice(1));
      at = argument.end();
    }
    text.segment.copy(at, whole.text().length());
    root = text.add();
  }

  /** Null if a text has no such argument, or one that ICU would refuse. */
  static @Nullable PluralMessage of(Segment segment, Treatment treatment) {
    if (segment.text().indexOf('{') < 0) {
      return null;
    }
    // A filter's spans may lie inside an argument, but one that covers its start is all there is to
    // it.
    List<Stretch> arguments =
        treatment.scan(Segment.of(segment.text())).stream()
            .filter(Stretch::hasBranches)
            .filter(
                s ->
                    segment.protectedSpans().stream()
                        .noneMatch(span -> span.start() <= s.start() && s.start() < span.end()))
            .toList();
    try {
      return arguments.isEmpty() ? null : new PluralMessage(segment, arguments, treatment);
    } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
      return null;
    }
  }

  /** What to translate. */
  List<Segment> texts() {
    return texts;
  }

  /** The message, from a translation of each of its {@link #texts}. */
  String join(List<String> translations) {
    return root.of(translations);
  }

  /** One text to translate, with a short word in place of each thing that it holds. */
  private final class Text {
    final SegmentBuilder segment = new SegmentBuilder(whole);
    private final Map<String, Piece> hidden = new LinkedHashMap<>();
    private final boolean inBranch;
    private int number;

    Text(boolean inBranch) {
      this.inBranch = inBranch;
    }

    void hide(Piece piece) {
      while (whole.text().contains("{" + number + "}")) {
        number++;
      }
      hide("{" + number++ + "}", piece);
    }

    void hide(String word, Piece piece) {
      hidden.put(word, piece);
      segment.protect(word);
    }

    Piece add() {
      int index = texts.size();
      if (index == MOST_TEXTS) {
        throw new IllegalArgumentException("too many branches");
      }
      texts.add(segment.build());
      return translations -> restored(translations.get(index), translations);
    }

    private String restored(String translation, List<String> translations) {
      List<Stretch> words =
          hidden.keySet().stream().map(word -> new Stretch(Kind.LITERAL, 0, word)).toList();
      var text = new StringBuilder();
      int at = 0;
      for (Stretch word : Literals.find(translation, words, _ -> false)) {
        String before = quoted(translation.substring(at, word.start()));
        // An apostrophe before a brace would start a quotation.
        text.append(before).append(before.endsWith("'") && !before.endsWith("''") ? "'" : "");
        text.append(Objects.requireNonNull(hidden.get(word.text())).of(translations));
        at = word.end();
      }
      String last = quoted(translation.substring(at));
      return text.append(last)
          .append(inBranch && last.endsWith("'") && !last.endsWith("''") ? "'" : "")
          .toString();
    }

    /** In a branch, the model's own braces would be syntax. */
    private String quoted(String words) {
      return inBranch ? words.replaceAll("[{}]", "") : words;
    }
  }

  /** An outermost argument as ICU has parsed it, and its place in the whole text. */
  private final class Argument {
    private final MessagePattern pattern;
    private final int offset;

    Argument(MessagePattern pattern, int offset) {
      this.pattern = pattern;
      this.offset = offset;
    }

    private int start(int part) {
      return pattern.getPart(part).getIndex();
    }

    private int end(int part) {
      return pattern.getPart(part).getLimit();
    }

    private Piece verbatim(int start, int end) {
      String text = pattern.getPatternString().substring(start, end);
      return _ -> text;
    }

    /** The argument that starts at a part. */
    Piece choice(int first) {
      ArgType type = pattern.getPart(first).getArgType();
      int last = pattern.getLimitPartIndex(first);
      if (type != ArgType.SELECT && !type.hasPluralStyle()) {
        return verbatim(start(first), end(last));
      }
      Map<String, Integer> branches = new LinkedHashMap<>();
      List<Integer> selectors = new ArrayList<>();
      for (int part = first + 1; part < last; part++) {
        if (pattern.getPartType(part) == Part.Type.ARG_SELECTOR) {
          selectors.add(part);
        } else if (pattern.getPartType(part) == Part.Type.MSG_START) {
          branches.putIfAbsent(pattern.getSubstring(pattern.getPart(selectors.getLast())), part);
          part = pattern.getLimitPartIndex(part);
        }
      }
      // The last branch shows how the author spaces them.
      String raw = pattern.getPatternString();
      int lastStart = start(selectors.getLast());
      String between =
          selectors.size() == 1
              ? " "
              : raw.substring(raw.substring(0, lastStart).stripTrailing().length(), lastStart);
      String gap = raw.charAt(end(selectors.getLast())) == '{' ? "" : " ";
      List<Piece> pieces =
          new ArrayList<>(List.of(verbatim(start(first), start(selectors.getFirst()))));
      (type == ArgType.SELECT ? cases(branches) : forms(branches, type))
          .forEach(
              (selector, branch) -> {
                String before = (pieces.size() == 1 ? "" : between) + selector + gap;
                pieces.add(translations -> before + "{" + branch.of(translations) + "}");
              });
      pieces.add(verbatim(end(last - 1), end(last)));
      return translations ->
          pieces.stream().map(piece -> piece.of(translations)).collect(Collectors.joining());
    }

    private Map<String, Piece> cases(Map<String, Integer> branches) {
      Map<String, Piece> cases = new LinkedHashMap<>();
      branches.forEach((selector, part) -> cases.put(selector, branch(part, List.of())));
      return cases;
    }

    /** Each of the target's forms comes from the source's branch for a number of that form. */
    private Map<String, Piece> forms(Map<String, Integer> branches, ArgType type) {
      var kind =
          type == ArgType.PLURAL ? PluralRules.PluralType.CARDINAL : PluralRules.PluralType.ORDINAL;
      PluralRules from = PluralRules.forLocale(treatment.source.locale(), kind);
      PluralRules to = PluralRules.forLocale(treatment.target.locale(), kind);
      Map<String, Piece> forms = new LinkedHashMap<>();
      branches.forEach(
          (selector, part) -> {
            if (selector.startsWith("=")) {
              forms.put(selector, branch(part, List.of(selector.substring(1))));
            }
          });
      int other = Objects.requireNonNull(branches.get("other"));
      for (String form : FORMS) {
        if (to.getKeywords().contains(form)) {
          List<Integer> samples =
              IntStream.range(0, 200)
                  .map(n -> (n + 1) % 200)
                  .filter(n -> to.select(n).equals(form))
                  .boxed()
                  .toList();
          // Russian's "one" is also that of 21, so a branch without # would not do for it.
          List<String> sourceForms = samples.stream().map(from::select).distinct().toList();
          String sourceForm = sourceForms.size() == 1 ? sourceForms.getFirst() : "other";
          int own = branches.getOrDefault(form, other);
          boolean counts = form.equals("one") && hasNumber(own);
          String taken = counts ? "one" : sourceForm;
          forms.put(
              form,
              branch(
                  branches.getOrDefault(taken, other),
                  samples.stream()
                      .filter(n -> from.select(n).equals(taken))
                      .limit(10)
                      .map(String::valueOf)
                      .toList()));
        }
      }
      return forms;
    }

    private boolean hasNumber(int branch) {
      return IntStream.range(branch, pattern.getLimitPartIndex(branch))
          .mapToObj(pattern::getPartType)
          .anyMatch(part -> part == Part.Type.REPLACE_NUMBER || part == Part.Type.ARG_START);
    }

    /** The text of the branch that starts at a part. Its # is shown as one of some numbers. */
    private Piece branch(int first, List<String> samples) {
      int last = pattern.getLimitPartIndex(first);
      String raw = pattern.getPatternString();
      String words = raw.substring(end(first), start(last));
      String sample = samples.stream().filter(n -> !words.contains(n)).findFirst().orElse(null);
      var text = new Text(/* inBranch= */ true);
      int at = end(first);
      for (int part = first + 1; part < last; part++) {
        Part.Type type = pattern.getPartType(part);
        if (start(part) < at || type == Part.Type.INSERT_CHAR) {
          continue;
        }
        text.segment.copy(offset + at, offset + start(part));
        at = end(part);
        if (type == Part.Type.ARG_START) {
          text.hide(choice(part));
          part = pattern.getLimitPartIndex(part);
          at = end(part);
        } else if (type == Part.Type.REPLACE_NUMBER) {
          if (sample != null && !touchesWord(raw, start(part))) {
            text.hide(sample, _ -> "#");
          } else {
            text.hide(_ -> "#");
          }
        } else if ("{}#|".indexOf(raw.charAt(at)) >= 0
            && raw.charAt(at - 2) != '\''
            && raw.indexOf('\'', at) > 0) {
          // Quoted syntax stays as it is. Any other skipped apostrophe is half of a doubled one.
          at = raw.indexOf('\'', at) + 1;
          text.hide(verbatim(start(part), at));
        }
      }
      text.segment.copy(offset + at, offset + start(last));
      return text.add();
    }

    private static boolean touchesWord(String text, int at) {
      return Scripts.isSpacedWordPart(text.charAt(at - 1))
          || Scripts.isSpacedWordPart(text.charAt(at + 1));
    }
  }
}
