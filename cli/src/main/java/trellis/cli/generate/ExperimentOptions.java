package trellis.cli.generate;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.attention.Entry;
import trellis.bench.attention.QualityPage;
import trellis.cli.bench.CheckOptions;
import trellis.text.InputException;

/** The options with which {@code perplexity} tries other attention in a model. */
final class ExperimentOptions {
  @Option(
      names = "--attention",
      paramLabel = "FILE|NAME",
      description =
          "Check a kernel or hooks, and then score with them too, beside the model's own"
              + " attention. Repeatable. Needs a GPU.")
  List<String> variants = new ArrayList<>();

  @Option(
      names = "--sweep",
      paramLabel = "MACRO=A,B",
      description = "Compile each --attention with each of these values. Repeatable.")
  List<String> sweeps = new ArrayList<>();

  @Option(
      names = "--page",
      paramLabel = "FILE",
      description = "For --attention: plots of quality and speed. Default: attention-quality.html.")
  @Nullable Path page;

  @Mixin CheckOptions checks;

  /** None, if the model's own attention is all that is wanted. */
  List<Entry> entries() {
    if (variants.isEmpty() && (!sweeps.isEmpty() || page != null)) {
      throw new InputException((page == null ? "--sweep" : "--page") + " needs --attention");
    }
    if (!variants.isEmpty()) {
      QualityPage.requireRoom(page());
    }
    return checks.entries(variants, sweeps);
  }

  Path page() {
    return page == null ? Path.of("attention-quality.html") : page;
  }
}
