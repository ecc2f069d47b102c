package trellis.cli.translate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import trellis.cli.terminal.Progress;
import trellis.cli.terminal.Terminal;
import trellis.documents.Document;
import trellis.documents.DocumentFormat;
import trellis.documents.Translated;
import trellis.pipeline.documents.DocumentTranslator;
import trellis.pipeline.translate.ReviewCounts;
import trellis.pipeline.translate.TranslationPrinter.Format;
import trellis.text.Disk;
import trellis.text.InputException;
import trellis.text.LineReader;

/** Where {@code translate} reads and writes, and in which format: lines, or a whole document. */
final class FileOptions {
  private static final List<String> FOR_LINES =
      List.of(
          "--nbest",
          "--format",
          "--templates",
          "--show-template",
          "--prefixes",
          "--score-reference",
          "--trees");

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description = "Lines of text, or a document. Default: standard input.")
  @Nullable Path input;

  @Option(
      names = "--output",
      paramLabel = "FILE",
      description = "Written whole or not at all. Default: standard output.")
  @Nullable Path output;

  @Option(
      names = "--input-format",
      paramLabel = "FORMAT",
      description = {
        "text; jsonl, where each line is an object with a text, and maybe an id, a context, terms,"
            + " a template and a prefix; or po, xliff, html, markdown, docx, srt, vtt, json,"
            + " android or properties. Default: by the extension of --input, else text."
      })
  @Nullable String format;

  /** The format of the input's lines, or nothing if it is a document. */
  Optional<Format> lines() {
    if (format != null) {
      return Stream.of(Format.values()).filter(f -> f.name().equalsIgnoreCase(format)).findFirst();
    }
    String name = input == null ? "" : String.valueOf(input.getFileName()).toLowerCase(Locale.ROOT);
    String unpacked = name.replaceFirst("\\.(gz|bz2|xz|zst)$", "");
    String extension = unpacked.contains(".") ? unpacked.replaceFirst(".*\\.", "") : "";
    // A corpus is named for its language, as test.de is. Qt's .ts is no Tsonga.
    boolean text =
        extension.matches("|txt|text|src")
            || (!extension.equals("ts") && List.of(Locale.getISOLanguages()).contains(extension));
    return extension.equals("jsonl")
        ? Optional.of(Format.JSONL)
        : Optional.of(Format.TEXT).filter(_ -> text);
  }

  private DocumentFormat document() {
    String known =
        Stream.of(DocumentFormat.values()).map(String::valueOf).collect(Collectors.joining(", "));
    String problem =
        format == null
            ? input + ": its extension is of no known format; give --input-format as one of "
            : "there is no --input-format " + format + "; use one of ";
    return (format == null
            ? DocumentFormat.ofFile(String.valueOf(input))
            : DocumentFormat.named(format))
        .orElseThrow(() -> new InputException(problem + "text, jsonl, " + known));
  }

  /** Refuses what would otherwise fail, or do harm, only after the model's work. */
  void check(ParseResult given) {
    if (input != null && (!Files.exists(input) || Files.isDirectory(input))) {
      throw new InputException(
          input + (Files.exists(input) ? ": is a folder, not a file" : ": no such file"));
    }
    if (lines().isEmpty()) {
      DocumentFormat document = document();
      for (String flag : FOR_LINES) {
        if (given.hasMatchedOption(flag)) {
          throw new InputException(flag + " is for lines of text, and the input is " + document);
        }
      }
      if (output == null && document == DocumentFormat.DOCX) {
        throw new InputException("a DOCX file needs --output");
      }
      if (format == null
          && DocumentFormat.ofFile(String.valueOf(output)).orElse(document) != document) {
        throw new InputException(output + ": the output will be " + document + ", as the input is");
      }
    }
    if (output != null) {
      requireWritable(output, given);
    }
  }

  private static void requireWritable(Path file, ParseResult given) {
    Path folder = file.toAbsolutePath().getParent();
    if (folder == null || Files.isDirectory(file) || !Files.isDirectory(folder)) {
      throw new InputException(
          file
              + (Files.isDirectory(file)
                  ? ": is a folder, not a file"
                  : ": its folder does not exist"));
    }
    if (!Files.isWritable(Files.exists(file) ? file : folder)) {
      throw new InputException(file + ": permission denied");
    }
    // One of the arguments is --output's own. Another may be the input, a memory or a glossary.
    long mentions =
        given.expandedArgs().stream()
            .map(argument -> Path.of(argument.replaceFirst("^--[\\w-]+=", "")))
            .filter(other -> isSame(file, other))
            .count();
    if (mentions > 1) {
      throw new InputException(file + ": is also an input, and would be overwritten");
    }
  }

  private static boolean isSame(Path file, Path other) {
    try {
      return Files.isRegularFile(file) && Files.exists(other) && Files.isSameFile(file, other);
    } catch (IOException e) {
      throw Disk.failure(file, e);
    }
  }

  LineReader openLines(Terminal terminal) {
    return input == null
        ? LineReader.of(terminal.in(), Terminal.INPUT_NAME)
        : LineReader.open(input);
  }

  void writeLines(Terminal terminal, Consumer<PrintWriter> lines) {
    if (output == null) {
      lines.accept(terminal.out());
    } else {
      Disk.replace(output, out -> lines.accept(Terminal.strictWriter(out, String.valueOf(output))));
    }
  }

  void translateDocument(DocumentTranslator translator, Terminal terminal) {
    String name = input == null ? Terminal.INPUT_NAME : input.toString();
    try (InputStream in = input == null ? terminal.in() : Files.newInputStream(input)) {
      Document document = translator.read(in, name, document());
      var reviews = new ReviewCounts();
      List<Translated> translations;
      try (Progress progress = terminal.progress("Translating", document.segments().size())) {
        var done = new AtomicLong();
        translations =
            translator.translate(
                document.segments(),
                (_, result) -> {
                  reviews.add(result.review());
                  progress.advanceTo(done.incrementAndGet());
                });
      }
      if (output == null) {
        var bytes = new ByteArrayOutputStream();
        document.write(translations, bytes);
        terminal.out().append(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes.toByteArray())));
      } else {
        Disk.replace(output, out -> document.write(translations, out));
      }
      if (translations.isEmpty()) {
        terminal.err().println(name + " has nothing to translate");
      }
      reviews.summary("segments").ifPresent(terminal.err()::println);
    } catch (CharacterCodingException e) {
      throw new InputException(name + ": is not in UTF-8, so its translation needs --output");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
