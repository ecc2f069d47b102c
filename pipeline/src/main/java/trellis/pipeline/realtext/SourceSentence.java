package trellis.pipeline.realtext;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import trellis.pipeline.realtext.Presentation.Form;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.stretches.Tags;
import trellis.text.Lazy;

/**
 * What the model translates in one go, and the ways to show it.
 *
 * @param text in ordinary case
 * @param prefix what the user wants the output to start with
 * @param capitals whether it was in capitals
 * @param fixed whether the model must get the text as it is, since a tree has its words
 */
record SourceSentence(
    Treatment treatment,
    LineContext context,
    Marked text,
    String prefix,
    boolean capitals,
    boolean fixed) {
  /** A stretch that is longer than this, as the model counts, is seldom copied whole. */
  private static final int LONGEST_SHOWN = 12;

  private static final int MOST_TAGS_SHOWN = 8;

  /** Whether it starts with a small letter, and has no stretch whose case a change could touch. */
  boolean startsSmall() {
    return Character.isLowerCase(text.charAt(0))
        && !capitals
        && text.stretches().stream().allMatch(s -> s.isCarried() || s.isNumeric());
  }

  /** Whether it has no final mark, as a label or a table's cell has none. */
  boolean isUnfinished() {
    return text.bodyEnd() == text.length();
  }

  /** Shows the model every stretch that it may have learnt to copy. */
  Presentation first() {
    return attempt(
        new ShownSentence(this, canCarryMarkup() && !mayLearnMarkup()),
        s -> isStrange(s, treatment) ? Form.STAND_IN : Form.SHOWN,
        true,
        false);
  }

  /** What to try in turn while there are too few good outputs, the gentlest first. */
  List<Presentation> retries(Presentation first) {
    boolean carriesMore = canCarryMarkup() && mayLearnMarkup();
    ShownSentence shown = carriesMore ? new ShownSentence(this, true) : first.sentence();
    List<Presentation> all = new ArrayList<>();
    if (carriesMore) {
      all.add(
          attempt(shown, s -> isStrange(s, treatment) ? Form.STAND_IN : Form.SHOWN, true, true));
    }
    all.add(
        attempt(
            shown,
            s -> readsAsWord(s) && !isStrange(s, treatment) ? Form.REQUIRED : Form.STAND_IN,
            true,
            true));
    all.add(attempt(shown, _ -> Form.STAND_IN, true, true));
    all.add(attempt(shown, _ -> Form.STAND_IN, false, true));
    List<Presentation> distinct = new ArrayList<>();
    all.stream()
        .filter(next -> distinct.stream().noneMatch(next::isLike))
        .forEachOrdered(distinct::add);
    return distinct;
  }

  /** Whether the words around it agree with it, so that a stand-in would spoil their grammar. */
  private static boolean readsAsWord(Stretch stretch) {
    return stretch.isNumeric() || stretch.kind() == Kind.TERM || stretch.kind() == Kind.LITERAL;
  }

  /** Markup that holds a field such as {@code %s} must keep its place among the other such. */
  private boolean canCarryMarkup() {
    boolean any = false;
    boolean holdsField = false;
    int fields = 0;
    for (Stretch stretch : text.stretches()) {
      any |= stretch.isMarkup();
      holdsField |= stretch.isMarkup() && stretch.isOrdered();
      fields += stretch.isOrdered() ? 1 : 0;
    }
    return any && !fixed && prefix.isEmpty() && !(holdsField && fields > 1);
  }

  /** Whether its markup is only a few of HTML's short tags, which training may have shown. */
  private boolean mayLearnMarkup() {
    List<Stretch> markup = text.stretches().stream().filter(Stretch::isMarkup).toList();
    return markup.size() <= MOST_TAGS_SHOWN
        && markup.stream()
            .allMatch(
                s -> s.kind() == Kind.TAG && Tags.isHtml(s.text()) && !isStrange(s, treatment));
  }

  /** Whether a model has no chance of copying a stretch. */
  static boolean isStrange(Stretch stretch, Treatment treatment) {
    String text =
        stretch.isNumeric()
            ? NumberCheck.shown(stretch.text(), treatment.unseen())
            : stretch.text();
    return switch (stretch.kind()) {
      case TERM -> false;
      case ADDRESS, MARKUP -> true;
      default ->
          (stretch.kind() == Kind.LITERAL && text.startsWith("<"))
              || !treatment.unseen().knowsAll(text)
              || (text.length() > LONGEST_SHOWN && treatment.model.length(text) > LONGEST_SHOWN);
    };
  }

  private Presentation attempt(
      ShownSentence shown, Function<Stretch, Form> forms, boolean nouns, boolean retry) {
    var standIns =
        new Lazy<>(
            () ->
                treatment.standIns.notIn(
                    shown.shown.render(s -> s.text() + " " + s.output()) + " " + prefix, nouns));
    return new Presentation(
        shown,
        () -> standIns.get().next(),
        s -> !fixed && shown.isPlaced(s, retry) ? forms.apply(s) : Form.SHOWN,
        retry);
  }
}
