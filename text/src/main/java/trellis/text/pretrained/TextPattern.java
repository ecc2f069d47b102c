package trellis.text.pretrained;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import trellis.text.InputException;

/**
 * What a tokeniser splits at or replaces. A model's own regular expression is a stranger's, so its
 * steps are counted, and one that would take for ever is refused.
 */
final class TextPattern {
  /** As in Oniguruma, classes know Unicode, and only \n ends a line. */
  private static final int FLAGS =
      Pattern.UNICODE_CHARACTER_CLASS | Pattern.MULTILINE | Pattern.UNIX_LINES;

  /** Oniguruma names a script or a property as Java names a category. */
  private static final Pattern LONG_PROPERTY = Pattern.compile("(\\\\[pP]\\{)(?!Is|In)(\\w{3,}})");

  /** What the two engines read differently: POSIX brackets, \h, (?m) and {n,m}+. */
  private static final Pattern AMBIGUOUS =
      Pattern.compile("\\[:\\^?[a-z]+:]|(?<!\\\\)\\\\[hH]|\\(\\?[a-z]*m|\\d,?}\\+");

  private static final long STEPS = 10_000_000;
  private static final long STEPS_PER_CHARACTER = 1000;

  /** Is given each match in turn. */
  interface Matches {
    void accept(int start, int end);
  }

  private final Pattern pattern;
  private final boolean trusted;

  private TextPattern(Pattern pattern, boolean trusted) {
    this.pattern = pattern;
    this.trusted = trusted;
  }

  static TextPattern literal(String text) {
    return new TextPattern(Pattern.compile(text, Pattern.LITERAL), true);
  }

  /** One of the expressions that the tokenizers library has built in. */
  static TextPattern builtIn(String regex) {
    return new TextPattern(Pattern.compile(regex, FLAGS), true);
  }

  static TextPattern declared(String regex) {
    try {
      if (!AMBIGUOUS.matcher(regex).find()) {
        String java = LONG_PROPERTY.matcher(regex).replaceAll("$1Is$2");
        return new TextPattern(Pattern.compile(java, FLAGS), false);
      }
    } catch (PatternSyntaxException e) {
      // Reported below.
    }
    throw new IllegalArgumentException("its regular expression '" + regex + "' is not implemented");
  }

  void find(String text, Matches matches) {
    try {
      for (Matcher found = pattern.matcher(trusted ? text : new Counted(text)); found.find(); ) {
        matches.accept(found.start(), found.end());
      }
    } catch (StackOverflowError e) {
      throw tooCostly();
    }
  }

  String replace(String text, String content) {
    var out = new StringBuilder(text.length());
    int[] copied = {0};
    find(
        text,
        (start, end) -> {
          out.append(text, copied[0], start).append(content);
          copied[0] = end;
          Normalizers.requireModestGrowth(text, out);
        });
    return out.append(text, copied[0], text.length()).toString();
  }

  private InputException tooCostly() {
    return new InputException(
        "the tokeniser's regular expression '%s' takes too long on this text"
            .formatted(TokenizerFiles.inOneLine(pattern.pattern())));
  }

  private final class Counted implements CharSequence {
    private final String text;
    private long stepsLeft;

    Counted(String text) {
      this.text = text;
      stepsLeft = STEPS + STEPS_PER_CHARACTER * text.length();
    }

    @Override
    public char charAt(int index) {
      if (--stepsLeft < 0) {
        throw tooCostly();
      }
      return text.charAt(index);
    }

    @Override
    public int length() {
      return text.length();
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return text.subSequence(start, end);
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
