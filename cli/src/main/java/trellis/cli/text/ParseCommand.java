package trellis.cli.text;

import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.cli.options.ThreadOptions;
import trellis.cli.terminal.Progress;
import trellis.cli.terminal.Terminal;
import trellis.parsing.CorpusParser;
import trellis.parsing.Parsers;
import trellis.parsing.Tree;
import trellis.parsing.Treebank;
import trellis.text.LineReader;
import trellis.text.Tokenizer;

/** The {@code parse} command. */
@Command(
    name = "parse",
    description = {
      "Parses each line of standard input into a constituency tree.",
      "The language's models are downloaded on first use."
    },
    footer = {"", "Example:", "  trellis parse --lang en < train.en > train.en.tree"})
public final class ParseCommand implements Runnable {

  @Option(names = "--lang", required = true, paramLabel = "en|de|zh", description = "Language.")
  String language;

  @Option(names = "--tokenized", description = "The text is tokenised: split it at spaces alone.")
  boolean tokenized;

  @Mixin ThreadOptions threads;

  private final Terminal terminal;

  ParseCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    Parsers.require(language);

    Tokenizer tokenizer = Tokenizer.of(tokenized);
    LineReader lines = LineReader.of(terminal.in(), Terminal.INPUT_NAME);
    long flat = 0;
    try (Progress progress = terminal.progressBesideResults("Parsing")) {
      var parser = new CorpusParser(language, tokenizer, threads.count, progress::log);
      int most = ThreadOptions.batchLines(threads.count);
      for (var batch = lines.nextBatch(most); !batch.isEmpty(); batch = lines.nextBatch(most)) {
        long before = lines.lineNumber() - batch.size();
        Treebank parsed =
            parser.trees(
                batch.stream().map(tokenizer::tokenize).toList(),
                done -> progress.advanceTo(before + done));
        flat += parsed.flatCount();
        for (Tree tree : parsed.trees()) {
          terminal.out().print((tokenized ? tree : tree.mapLeaves(tokenizer::surface)) + "\n");
        }
        terminal.out().flush();
      }
    }
    if (flat > 0) {
      terminal
          .err()
          .format(
              Locale.ROOT,
              "Flat trees: %,d of %,d lines (over %d words, or the parser failed)%n",
              flat,
              lines.lineNumber(),
              CorpusParser.MAX_WORDS);
    }
  }
}
