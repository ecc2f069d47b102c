package trellis.cli.setup;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.terminal.Terminal;
import trellis.text.fetch.Dataset;
import trellis.text.fetch.Downloader;
import trellis.text.fetch.Fetcher;

/** The {@code fetch} command. */
@Command(
    name = "fetch",
    description = {
      "Downloads a public corpus, and checks it.",
      "Writes DIR/raw and DIR/tok, each with {train,valid,test}.{de,en}. Overwrites nothing."
    },
    footer = {"", "Example:", "  trellis fetch multi30k data"})
public final class FetchCommand implements Runnable {
  @Parameters(index = "0", paramLabel = "CORPUS", description = "multi30k")
  String corpus;

  @Parameters(index = "1", paramLabel = "DIR", description = "The folder to fill.")
  Path folder;

  @Option(
      names = "--mirror",
      paramLabel = "URL",
      description = "A copy of the corpus's repository: http://, https:// or file://.")
  @Nullable URI mirror;

  private final Terminal terminal;

  FetchCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    Dataset dataset = Dataset.named(corpus);
    var fetcher =
        new Fetcher(
            dataset, mirror == null ? dataset.origin() : mirror, new Downloader(System.getenv()));
    try {
      int fetched = fetcher.fetchInto(folder, file -> terminal.err().println("fetched " + file));
      terminal
          .err()
          .println(
              dataset.files().size()
                  + " files checked in "
                  + folder
                  + ", "
                  + fetched
                  + " of them new");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    terminal.out().print(dataset.credit());
  }
}
