package trellis.pipeline.realtext;

import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.stretches.MarkedSpans;
import trellis.pipeline.stretches.NumberWords;
import trellis.pipeline.stretches.Numbers;
import trellis.pipeline.stretches.Respelling;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.StretchScanner;
import trellis.pipeline.stretches.Units;
import trellis.text.Lazy;
import trellis.text.Segment;

/** All that the treatment of a line depends on: the model, its languages and the user's choices. */
final class Treatment {
  /** What is known of one language. Each part loads its data when it is first needed. */
  record Language(Locale locale, Numbers numbers, NumberWords numberWords, StretchScanner scanner) {
    static Language of(String code) {
      Locale locale = Locale.forLanguageTag(code.replace('_', '-'));
      var numbers = new Numbers(locale);
      return new Language(locale, numbers, new NumberWords(locale), new StretchScanner(numbers));
    }
  }

  final ModelText model;
  final Language source;
  final Language target;
  final Respelling respelling;
  final Units targetUnits;
  final SentenceBreaks breaks;
  final Capitals capitals;
  final StandIns standIns;
  final Glossary glossary;

  /** Whether to protect nothing but the glossary's terms and what the user or a filter marked. */
  final boolean plain;

  final List<Pattern> patterns;
  private final Lazy<Unseen> unseen;

  Treatment(ModelText model, Languages languages, RealTextSettings settings) {
    this.model = model;
    plain = Objects.requireNonNullElse(settings.plain(), languages.tokenized());
    glossary = settings.glossary();
    patterns = settings.protectedPatterns();
    source = Language.of(languages.source());
    target = Language.of(languages.target());
    respelling = new Respelling(source.numbers(), target.numbers());
    targetUnits = new Units(target.locale());
    breaks = new SentenceBreaks(source.locale());
    capitals = new Capitals(model, source.locale());
    standIns = new StandIns(model, source.locale(), target.locale());
    unseen = new Lazy<>(() -> new Unseen(model, source.locale(), target.locale()));
  }

  Unseen unseen() {
    return unseen.get();
  }

  /** Whether the model is to get a segment as it is, and its output needs no check. */
  boolean leavesAlone(Segment segment) {
    return plain
        && glossary.isEmpty()
        && segment.terms().isEmpty()
        && segment.protectedSpans().isEmpty();
  }

  /** The stretches of a source, without its terms. */
  List<Stretch> scan(Segment segment) {
    return plain
        ? MarkedSpans.stretches(segment.text(), segment.protectedSpans())
        : source.scanner().ofSource(segment.text(), segment.protectedSpans());
  }

  /** The stretches of an output, given those that were found by their spelling. */
  List<Stretch> scanOutput(String output, List<Stretch> known, Set<String> sourceTags) {
    return plain ? known : target.scanner().ofOutput(output, known, sourceTags);
  }

  /** The stretches of a segment's finished translation. */
  List<Stretch> scanTranslation(String translation, Segment of) {
    List<Stretch> marked = MarkedSpans.stretches(of.text(), of.protectedSpans());
    return scanOutput(translation, Literals.find(translation, marked, _ -> true), Set.of());
  }

  /**
   * Whether a stored translation has its source's placeholders and numbers, and no others. A number
   * may have become its word.
   */
  boolean keepsFields(String source, String translation) {
    return keeps(source, translation, s -> s.kind() == Kind.PLACEHOLDER || s.isNumeric());
  }

  /** Whether it also has its source's tags, addresses and codes. */
  boolean keepsAll(String source, String translation) {
    return keeps(
        source,
        translation,
        s -> s.kind() != Kind.BREAK && s.kind() != Kind.MARKUP && s.kind() != Kind.TERM);
  }

  private boolean keeps(String source, String translation, Predicate<Stretch> which) {
    SourceLine line = SourceLine.read(this, Segment.of(source), /* decodes= */ false);
    List<Stretch> expected = line.text().stretches().stream().filter(which).toList();
    var guarantee = new Guarantee(this, line.context(), line.text(), expected);
    return guarantee.keeps(guarantee.read(translation).only(which));
  }
}
