package trellis.cli.options;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.realtext.Glossary;
import trellis.pipeline.realtext.RealTextSettings;

/** What is done to text around a model of any system: its protection, glossary and memories. */
public final class TextOptions {
  @Option(
      names = "--plain",
      negatable = true,
      description =
          "Give the model each line as it is: no sentence splitting, and nothing protected."
              + " Default: only for --tokenized runs.")
  @Nullable Boolean plain;

  @Option(
      names = "--glossary",
      paramLabel = "FILE",
      description = "Terms and the translations that they must get, as TSV or TMX.")
  @Nullable Path glossary;

  @Option(
      names = "--protect",
      paramLabel = "REGEX",
      description =
          "Keep what this Java regular expression matches unchanged. Repeat it for several.")
  List<Pattern> protect = new ArrayList<>();

  @Option(
      names = "--memory",
      paramLabel = "FILE",
      arity = "1..2",
      parameterConsumer = OneMemory.class,
      description =
          "A translation memory: TMX, TSV, PO, XLIFF, or a file of lines for each language. Repeat"
              + " it for several; the earlier wins.")
  List<MemoryFiles> memories = List.of();

  @Option(
      names = "--min-similarity",
      paramLabel = "X",
      description = "The least similarity of a near match, above 0 and up to 1. Default: 0.3.")
  double minSimilarity = TranslationMemory.LEAST_SIMILARITY;

  @Option(
      names = "--memory-locale",
      paramLabel = "CODE",
      description = "The variant of the target language to prefer in a memory, such as de-CH.")
  @Nullable String locale;

  /** What one {@code --memory} names. */
  record MemoryFiles(List<Path> files) {}

  /** Keeps each flag's files together, so that two memories are not taken for two sides of one. */
  static final class OneMemory implements IParameterConsumer {
    @Override
    @SuppressWarnings("JdkObsolete")
    public void consumeParameters(Stack<String> args, ArgSpec option, CommandSpec command) {
      List<Path> files = new ArrayList<>();
      while (files.size() < 2 && !args.isEmpty() && !args.peek().startsWith("-")) {
        files.add(Path.of(args.pop()));
      }
      if (files.isEmpty()) {
        throw new ParameterException(command.commandLine(), "--memory needs a file");
      }
      List<MemoryFiles> all = new ArrayList<>(option.<List<MemoryFiles>>getValue());
      all.add(new MemoryFiles(files));
      option.setValue(all);
    }
  }

  /**
   * Reads the files for a model's languages. {@code notes} gets what a user should know of them.
   */
  public RealTextSettings settings(Languages languages, Consumer<String> notes) {
    Glossary terms =
        glossary == null
            ? Glossary.NONE
            : Glossary.read(glossary, languages.source(), languages.target(), notes);
    List<TranslationMemory> files =
        memories.stream().map(one -> TranslationMemory.read(one.files(), languages)).toList();
    return new RealTextSettings(plain, terms)
        .protecting(protect)
        .withMemories(
            new Memories(
                null, files, null, minSimilarity, locale == null ? languages.target() : locale));
  }
}
