package trellis.pipeline.stretches;

import org.jspecify.annotations.Nullable;

/**
 * A part of a line that the model does not get to choose the translation of.
 *
 * @param start its place in the line, which also tells equal stretches apart
 * @param output what the translation must hold for it
 * @param partner where the mark starts that opens or closes it; -1 if there is none
 */
public record Stretch(Kind kind, int start, String text, String output, int partner) {
  /** What a stretch is. */
  public enum Kind {
    /** {@code %s}, {@code {0}}, <code>&amp;amp;</code> or the like. */
    PLACEHOLDER,
    TAG,
    /** Other markup, such as Markdown's {@code **}. No model is trusted with it. */
    MARKUP,
    /** What no sentence runs across: a written {@code \t}, or the mark of a heading or an item. */
    BREAK,
    /** A URL or an email address. */
    ADDRESS,
    /** A path, an option or a name such as {@code A320}. Ordinary words can look like these. */
    CODE,
    /** A word that a filter or a user's pattern marked, which no grammar would find again. */
    LITERAL,
    /** With its sign and its unit. */
    NUMBER,
    /** A number that is a name, as in "section 4.12", and so keeps its spelling. */
    LABEL,
    /** A time or a date. */
    TIME,
    /** A glossary's. */
    TERM,
    /** An emoji, or an escape such as {@code \x07}. */
    SYMBOL,
    /** A symbol or a word that the model cannot read. */
    UNSEEN,
    /** An escape for a letter or a quotation mark. It is text, and need not survive. */
    CHARACTER
  }

  public Stretch(Kind kind, int start, String text, String output) {
    this(kind, start, text, output, -1);
  }

  public Stretch(Kind kind, int start, String text) {
    this(kind, start, text, text);
  }

  public int end() {
    return start + text.length();
  }

  public Stretch becoming(String translation) {
    return new Stretch(kind, start, text, translation, partner);
  }

  Stretch pairedWith(int other) {
    return new Stretch(kind, start, text, output, other);
  }

  /** Whether it is the same stretch of the source, however it is spelled by now. */
  public boolean isSame(@Nullable Stretch other) {
    return other != null && other.start == start && other.kind == kind;
  }

  public boolean isMarkup() {
    return kind == Kind.TAG || kind == Kind.MARKUP;
  }

  /** Whether it ends markup that an earlier stretch, or an earlier line, began. */
  public boolean closes() {
    return partner >= 0 ? partner < start : kind == Kind.TAG && Tags.closes(text);
  }

  public boolean isNumeric() {
    return kind == Kind.NUMBER || kind == Kind.LABEL || kind == Kind.TIME;
  }

  /** Whether it goes round the model, which translates the rest as without it. */
  public boolean isCarried() {
    return kind == Kind.SYMBOL || kind == Kind.UNSEEN || kind == Kind.BREAK;
  }

  /** Whether a letter written after it would read as more of it. */
  public boolean isOpenEnded() {
    char last = text.charAt(text.length() - 1);
    return switch (kind) {
      case ADDRESS -> last != '>';
      case CODE, LITERAL -> CharSet.WORD.has(last) || last == '/';
      case PLACEHOLDER ->
          CharSet.NAME.has(last)
              && (text.charAt(0) != '%'
                  || CharSet.DIGITS.has(last)
                  || PrintfFields.variable(new Cursor(text)));
      default -> false;
    };
  }

  /** Whether it is one of GCC's quotation marks. */
  public boolean isQuote() {
    return text.equals("%<") || text.equals("%>");
  }

  /** Whether it takes an argument by position, so that it must not pass another that does. */
  public boolean isOrdered() {
    return kind != Kind.TERM
        && !isNumeric()
        && (text.equals("{}")
            || text.startsWith("{:")
            || text.startsWith("{!")
            || (text.indexOf('%') >= 0 && PrintfFields.takesNextArgument(text)));
  }

  /** Whether it is an ICU argument with a text for each plural form or other case. */
  public boolean hasBranches() {
    return kind == Kind.PLACEHOLDER
        && text.charAt(0) == '{'
        && BraceFields.choice(new Cursor(text));
  }
}
