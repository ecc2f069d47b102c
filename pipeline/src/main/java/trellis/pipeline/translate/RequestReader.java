package trellis.pipeline.translate;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;
import trellis.parsing.TreeReader;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/**
 * Reads a source, and in step with it the files that bring each line's further parts.
 *
 * @param translations whole ones, to be scored
 */
public record RequestReader(
    LineReader source,
    @Nullable LineReader templates,
    @Nullable LineReader prefixes,
    @Nullable TreeReader trees,
    @Nullable LineReader translations)
    implements Requests {
  @Override
  public @Nullable Entry next() {
    String text = source.next();
    String template = requireNonNullElse(companion(templates, text), "");
    String prefix = requireNonNullElse(companion(prefixes, text), "");
    String translation = companion(translations, text);
    TreeReader.Entry tree = trees == null ? null : trees.next();
    if (trees != null && (tree == null) != (text == null)) {
      skipRest(source);
      trees.requireCount("the input", source.lineNumber());
    }
    if (text == null) {
      return null;
    }
    long line = source.lineNumber();
    return new Entry(
        line,
        Sentence.of(text)
            .withTemplate(template)
            .withPrefix(prefix)
            .withTree(tree)
            .withTranslation(translation)
            .withSeed(line),
        null,
        null);
  }

  @Override
  public Entry refuse(Entry entry, InputException refusal) {
    // A tree's fault names its own file and line.
    throw trees != null
        ? refusal
        : new InputException(
            (templates != null ? templates : source).name(),
            entry.line(),
            String.valueOf(refusal.getMessage()));
  }

  private @Nullable String companion(@Nullable LineReader lines, @Nullable String text) {
    if (lines == null) {
      return null;
    }
    String line = lines.next();
    if ((line == null) != (text == null)) {
      skipRest(line == null ? source : lines);
      Lines.requireSameCount(source.name(), source.lineNumber(), lines.name(), lines.lineNumber());
    }
    return line;
  }

  private static void skipRest(LineReader lines) {
    while (lines.ready() && lines.next() != null) {
      // Counts the rest, for the message.
    }
  }
}
