package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Reads one file that holds both languages: tab-separated values, or a TMX translation memory. The
 * content tells which. Like any text, it may be compressed or in UTF-16.
 */
public final class PairFile {
  private static final int START_BYTES = 256;

  /**
   * A text and its translation. Either may be empty, and neither holds a line break.
   *
   * @param line where the pair starts in its file, for messages
   */
  public record Pair(String source, String target, long line) {
    public Pair {
      source = oneLine(source);
      target = oneLine(target);
    }

    private static String oneLine(String text) {
      // Like a line of a corpus, a text may bring the byte-order mark of the file it came from.
      return text.substring(text.startsWith("\uFEFF") ? 1 : 0)
          .replace('\n', ' ')
          .replace('\r', ' ')
          .strip();
    }
  }

  private PairFile() {}

  /**
   * Streams a file's pairs, and returns their number. The languages, such as {@code de} or {@code
   * pt-BR}, pick a TMX file's segments, or the columns under a header; with no header the source
   * comes first. A TMX unit that lacks one of them gives a pair with an empty side.
   *
   * <p>A fault may come to light late, so publish nothing that the action built until this returns.
   */
  public static long forEach(
      Path file, String sourceLanguage, String targetLanguage, Consumer<Pair> action) {
    Supplier<TextBytes> text = repeatable(file);
    var languages = new LanguagePair(sourceLanguage, targetLanguage);
    try (TextBytes start = text.get()) {
      String first = new String(start.stream().readNBytes(START_BYTES), UTF_8);
      return OtherFormats.startsXml(first.replace("\uFEFF", ""))
          ? new TmxPairs(languages, action).read(text.get())
          : new TsvPairs(languages, action).read(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A pipe can be read only once, so its text is kept. */
  private static Supplier<TextBytes> repeatable(Path file) {
    if (Files.isRegularFile(file)) {
      return () -> TextBytes.open(file);
    }
    try (TextBytes pipe = TextBytes.open(file)) {
      byte[] bytes = pipe.stream().readAllBytes();
      return () -> new TextBytes(new ByteArrayInputStream(bytes), file.toString(), false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
