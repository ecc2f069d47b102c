package trellis.cli.setup;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import trellis.cli.terminal.Terminal;
import trellis.nmt.families.Config;
import trellis.nmt.families.Families;
import trellis.text.fetch.Dataset;
import trellis.text.fetch.Downloader;
import trellis.text.fetch.Fetcher;
import trellis.text.fetch.ModelFetcher;

/** The {@code fetch} command. */
@Command(
    name = "fetch",
    description = {
      "Downloads a public corpus or a Hugging Face model, and checks it. Overwrites nothing.",
      "A corpus fills DIR/raw and DIR/tok, each with {train,valid,test}.{de,en}."
    },
    footer = {
      "",
      "Examples:",
      "  trellis fetch multi30k data",
      "  trellis fetch google-t5/t5-small t5"
    })
public final class FetchCommand implements Runnable {
  @Parameters(index = "0", paramLabel = "CORPUS|OWNER/NAME", description = "multi30k, or a model.")
  String name;

  @Parameters(index = "1", paramLabel = "DIR", description = "The folder to fill.")
  Path folder;

  @Option(
      names = "--mirror",
      paramLabel = "URL",
      description =
          "A copy of the corpus's repository, or of the hub: http://, https:// or file://. A"
              + " model's default is HF_ENDPOINT.")
  @Nullable URI mirror;

  private final Terminal terminal;

  FetchCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void run() {
    var downloader = new Downloader(System.getenv());
    try {
      Dataset dataset = name.contains("/") ? runnableModel(downloader) : Dataset.named(name);
      URI base = mirror == null || name.contains("/") ? dataset.origin() : mirror;
      var fetcher = new Fetcher(dataset, base, downloader);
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
      terminal.out().print(dataset.credit());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A model that Trellis cannot run is refused before anything is written. */
  private Dataset runnableModel(Downloader downloader) throws IOException {
    var model =
        new ModelFetcher(
            name, mirror == null ? ModelFetcher.hub(System.getenv()) : mirror, downloader);
    Dataset files = model.list();
    Config config = new Config(Path.of(name, Config.MODEL), model.config());
    // These may stand only in its other files, and have no bearing on the architecture.
    for (String id : List.of("eos_token_id", "decoder_start_token_id")) {
      config = config.has(id) ? config : config.with(id, 0);
    }
    Families.shape(config);
    return files;
  }
}
