package trellis.pipeline.stretches;

/**
 * A part of a line that the model does not get to choose the translation of.
 *
 * @param start its place in the line, which also tells equal stretches apart
 * @param output what the translation must hold for it
 */
public record Stretch(Kind kind, int start, String text, String output) {
  /** What a stretch is. */
  public enum Kind {
    /** {@code %s}, {@code {0}}, an entity or the like. */
    PLACEHOLDER,
    TAG,
    /** A URL or an email address. */
    ADDRESS,
    /** A path, an option or a name such as {@code A320}. Ordinary words can look like these. */
    CODE,
    NUMBER,
    /** A glossary's. */
    TERM,
    EMOJI,
    /** A symbol or a word that the model cannot read. */
    UNSEEN
  }

  public Stretch(Kind kind, int start, String text) {
    this(kind, start, text, text);
  }

  public int end() {
    return start + text.length();
  }

  public Stretch becoming(String translation) {
    return new Stretch(kind, start, text, translation);
  }

  /** Whether it goes round the model, which translates the rest as without it. */
  public boolean isCarried() {
    return kind == Kind.EMOJI || kind == Kind.UNSEEN;
  }

  /** Whether a letter written after it would read as more of it. */
  public boolean isOpenEnded() {
    return switch (kind) {
      case ADDRESS, CODE -> true;
      case PLACEHOLDER -> StretchScanner.isOpenEnded(text);
      default -> false;
    };
  }

  /** Whether it is one of GCC's quotation marks. */
  public boolean isQuote() {
    return text.equals("%<") || text.equals("%>");
  }

  /** Whether it takes an argument by position, so that it must not pass another that does. */
  public boolean isOrdered() {
    return kind != Kind.TERM && StretchScanner.hasUnnumberedField(text);
  }
}
