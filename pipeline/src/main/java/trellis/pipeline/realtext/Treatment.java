package trellis.pipeline.realtext;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.StretchScanner;
import trellis.pipeline.stretches.Tags;
import trellis.text.Lazy;

/** All that the treatment of a line depends on: the model, its languages and the user's choices. */
final class Treatment {
  /** What stands before a number that is a name, as in "Python 3.12" and "version 2.95". */
  private static final Pattern NAMING =
      Pattern.compile("(?:\\p{Lu}\\p{L}*+|version|release) $|\\p{L}-$");

  private static final Pattern LIKE_A_VERSION = Pattern.compile("\\d+\\.\\d\\d?");

  final ModelText model;
  final Locale targetLanguage;
  final Numbers sourceNumbers;
  final Numbers targetNumbers;
  final SentenceBreaks breaks;
  final Capitals capitals;
  final StandIns standIns;

  /** Whether to do nothing but what the glossary needs. */
  final boolean plain;

  private final Glossary glossary;
  private final Lazy<Unseen> unseen;

  Treatment(ModelText model, String source, String target, boolean plain, Glossary glossary) {
    Locale sourceLanguage = locale(source);
    this.model = model;
    this.plain = plain;
    this.glossary = glossary;
    targetLanguage = locale(target);
    sourceNumbers = new Numbers(sourceLanguage);
    targetNumbers = new Numbers(targetLanguage);
    breaks = new SentenceBreaks(sourceLanguage);
    capitals = new Capitals(model, sourceLanguage);
    standIns = new StandIns(model, sourceLanguage, targetLanguage);
    unseen = new Lazy<>(() -> new Unseen(model.alphabet(), sourceLanguage, targetLanguage));
  }

  private static Locale locale(String language) {
    return Locale.forLanguageTag(language.replace('_', '-'));
  }

  Unseen unseen() {
    return unseen.get();
  }

  /** A source line with its protected stretches and terms marked. */
  Marked readSource(String line) {
    List<Stretch> found =
        plain
            ? List.of()
            : StretchScanner.scan(line, Tags.closedIn(line), sourceNumbers).stream()
                .map(stretch -> stretch.kind() == Kind.NUMBER ? respelled(stretch, line) : stretch)
                .toList();
    List<Stretch> all = glossary.addTerms(line, found, /* overAny= */ false);
    return Marked.of(line, all);
  }

  /**
   * Whether a stored translation has its source's placeholders and numbers, and no other
   * placeholder. A number may have become its word.
   */
  boolean keepsFields(String source, String target) {
    Marked read = readSource(source);
    List<Stretch> fields =
        read.stretches().stream()
            .filter(s -> s.kind() == Kind.PLACEHOLDER || s.kind() == Kind.NUMBER)
            .toList();
    var guarantee = new Guarantee(this, Guarantee.Context.of(source, fields), read, fields);
    return guarantee.holds(
        Marked.join(
            guarantee.read(target).stretches().stream()
                .filter(s -> s.kind() == Kind.PLACEHOLDER || s.kind() == Kind.NUMBER)
                .map(Marked::of)
                .toList()));
  }

  private Stretch respelled(Stretch number, String line) {
    String before = line.substring(Math.max(0, number.start() - 30), number.start());
    return LIKE_A_VERSION.matcher(number.text()).matches() && NAMING.matcher(before).find()
        ? number
        : number.becoming(sourceNumbers.respell(number.text(), targetNumbers));
  }

  /** The stretches of an output, where the source's tags count as tags whatever their partners. */
  List<Stretch> scanOutput(String output, Set<String> sourceTags) {
    if (plain) {
      return List.of();
    }
    Set<String> paired = new HashSet<>(sourceTags);
    paired.addAll(Tags.closedIn(output));
    return StretchScanner.scan(output, paired, targetNumbers);
  }
}
