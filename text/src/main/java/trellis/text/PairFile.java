package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads one file that holds both languages: tab-separated values, a TMX translation memory, or a
 * server's corrections. The content tells which. Like any text, it may be compressed or in UTF-16.
 *
 * <p>The languages, such as {@code de} or {@code pt-BR}, pick a TMX file's segments, or the columns
 * under a header; with no header the source comes first. Each method streams the pairs and returns
 * their number. A fault may come to light late, so publish nothing that the action built until it
 * returns.
 */
public final class PairFile {
  private static final int START_BYTES = 256;

  /**
   * A text and its translation. Either may be empty, as when a unit lacks one of the languages.
   *
   * @param line where the pair starts in its file, for messages
   * @param contexts the places that the translation is meant for; none if it is a default
   * @param locale the code that the file gives the translation's language; may be empty
   * @param changed when it was last changed, in a form that sorts by time; may be empty
   */
  public record Pair(
      String source,
      String target,
      long line,
      List<String> contexts,
      String locale,
      String changed) {
    public Pair {
      source = bare(source);
      target = bare(target);
    }

    public Pair(String source, String target, long line) {
      this(source, target, line, List.of(), "", "");
    }

    /** Like a line of a corpus, a text may bring the byte-order mark of the file it came from. */
    private static String bare(String text) {
      return text.substring(text.startsWith("\uFEFF") ? 1 : 0).strip();
    }

    /** The same pair, for one context, or for any if that is null or blank. */
    public Pair in(@Nullable String context) {
      return new Pair(
          source,
          target,
          line,
          context == null || context.isBlank() ? List.of() : List.of(context.strip()),
          locale,
          changed);
    }

    private Pair onOneLine() {
      return new Pair(oneLine(source), oneLine(target), line);
    }

    private static String oneLine(String text) {
      return text.replace('\n', ' ').replace('\r', ' ');
    }
  }

  /** What the pairs are wanted for. */
  enum Use {
    CORPUS,
    MEMORY,
    GLOSSARY
  }

  private PairFile() {}

  /** A corpus's pairs: one for each row or unit, with spaces for its line breaks. */
  public static long forEach(Path file, String source, String target, Consumer<Pair> action) {
    return read(file, source, target, Use.CORPUS, pair -> action.accept(pair.onOneLine()));
  }

  /** A memory's pairs, as they are stored. A unit gives one for each variant of the target. */
  public static long forEachStored(Path file, String source, String target, Consumer<Pair> action) {
    return read(file, source, target, Use.MEMORY, action);
  }

  /** A glossary's pairs. Its table may have comments, and columns of notes with no header. */
  public static long forEachTerm(Path file, String source, String target, Consumer<Pair> action) {
    return read(file, source, target, Use.GLOSSARY, action);
  }

  private static long read(
      Path file, String source, String target, Use use, Consumer<Pair> action) {
    var languages = new LanguagePair(source, target);
    try {
      if (Files.isRegularFile(file)) {
        return read(() -> TextBytes.open(file), languages, use, action);
      }
      // A pipe can be read only once, and may hold more than the heap.
      Path copy = Files.createTempFile("trellis-", ".pairs");
      try {
        try (TextBytes pipe = TextBytes.open(file);
            OutputStream out = Files.newOutputStream(copy)) {
          pipe.stream().transferTo(out);
        }
        return read(() -> reopen(copy, file), languages, use, action);
      } finally {
        Files.delete(copy);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long read(
      Supplier<TextBytes> text, LanguagePair languages, Use use, Consumer<Pair> action)
      throws IOException {
    String start;
    try (TextBytes bytes = text.get()) {
      start = new String(bytes.stream().readNBytes(START_BYTES), UTF_8);
    }
    String visible = start.replace("\uFEFF", "");
    if (OtherFormats.startsXml(visible)) {
      return new TmxPairs(languages, use == Use.MEMORY, action).read(text.get(), start);
    }
    return JsonPair.starts(visible)
        ? JsonPair.read(text.get(), languages, action)
        : new TsvPairs(languages, use == Use.GLOSSARY, action).read(text);
  }

  private static TextBytes reopen(Path copy, Path original) {
    try {
      InputStream in = Files.newInputStream(copy);
      return new TextBytes(in, original.toString(), /* mayPause= */ false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
