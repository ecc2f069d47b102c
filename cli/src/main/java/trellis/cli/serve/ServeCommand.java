package trellis.cli.serve;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import trellis.cli.options.CommandLines;
import trellis.cli.options.DeviceOptions;
import trellis.cli.options.SystemFlags;
import trellis.cli.options.Systems;
import trellis.cli.options.TextOptions;
import trellis.cli.options.Workbench;
import trellis.cli.terminal.Terminal;
import trellis.nmt.generation.Generator;
import trellis.pipeline.Resources;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.memory.Corrections;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.realtext.RealTextSettings;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.Sentence;
import trellis.server.Access;
import trellis.server.CorrectionLog;
import trellis.server.ServedModel;
import trellis.server.Server;
import trellis.server.http.Limits;
import trellis.text.InputException;
import trellis.text.Lines;

/** The {@code serve} command. */
@Command(
    name = "serve",
    sortOptions = false,
    abbreviateSynopsis = true,
    description =
        "Serve models over HTTP, to a browser and to clients of LibreTranslate or OpenAI.",
    footer = {
      "",
      "Example:",
      "  trellis serve --model de-en --memory de-en.tmx --model en-de --learn corrections.jsonl"
    })
public final class ServeCommand implements Runnable {
  private static final String KEY_VARIABLE = "TRELLIS_API_KEY";
  private static final SystemFlags FLAGS = new SystemFlags(/* training= */ false);

  @Option(
      names = "--model",
      required = true,
      paramLabel = "RUN|MODEL",
      description =
          "A run, an exported model or a Hugging Face one. Repeat it for each direction. A flag"
              + " for text or search applies to the model before it, or to all if it comes first.")
  List<Path> models;

  @Option(
      names = "--host",
      paramLabel = "HOST",
      description = "Default: 127.0.0.1. Any but loopback needs an API key.")
  String host = "127.0.0.1";

  @Option(names = "--port", paramLabel = "N", description = "Default: 5000. With 0, any free one.")
  int port = 5000;

  @Option(
      names = "--api-key-file",
      paramLabel = "FILE",
      description =
          "Holds the key that clients must send. Default: the variable " + KEY_VARIABLE + ".")
  @Nullable Path keyFile;

  @Option(
      names = "--allow-origin",
      paramLabel = "URL",
      description = "Let the pages of this site use the server, such as https://cat.example.")
  List<String> origins = new ArrayList<>();

  @Option(
      names = "--learn",
      paramLabel = "FILE",
      description = "Store the corrections posted to /suggest here, and use them as a memory.")
  @Nullable Path learn;

  @Option(
      names = "--max-requests",
      paramLabel = "N",
      description = "How many may be in work at once. Default: 256.")
  int maxRequests = Limits.DEFAULT.requests();

  @Option(
      names = "--max-file-size",
      paramLabel = "MIB",
      description = "The limit on an upload. Default: 32.")
  int maxFileMebibytes = 32;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "The limit on one request's work. Default: 600.")
  int timeout = (int) Limits.DEFAULT.work().toSeconds();

  @Mixin TextOptions text;

  @Mixin DeviceOptions devices;

  @SuppressWarnings("NullAway.Init") // picocli calls declareFlags.
  private CommandSpec spec;

  private final Terminal terminal;

  ServeCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Spec
  void declareFlags(CommandSpec command) {
    spec = command;
    FLAGS.addTo(command);
    command.parser().overwrittenOptionsAllowed(true); // Each model may have its own.
  }

  @Override
  public void run() {
    Server.Settings settings = settings();
    Deque<Runnable> cleanUp = new ArrayDeque<>();
    var stop = new CountDownLatch(1);
    var stopped = new CountDownLatch(1);
    try (Workbench workbench = new Workbench(terminal);
        CorrectionLog corrections = learn == null ? null : CorrectionLog.open(learn)) {
      try {
        List<ServedModel> served = new ArrayList<>();
        Map<String, Generator> generators = new LinkedHashMap<>();
        for (ServeCommand one : forEachModel()) {
          if (one.isGenerator()) {
            one.openGenerator(workbench.resources(devices), generators, cleanUp);
          } else {
            served.add(one.open(workbench.resources(devices), corrections, cleanUp));
          }
        }
        try (var server =
            new Server(settings, served, generators, corrections, terminal.err()::println)) {
          Runtime.getRuntime().addShutdownHook(new Thread(() -> stopAndWait(stop, stopped)));
          terminal.err().println("Listening on " + server.address());
          await(stop);
          terminal.err().println("Stopping, once the accepted requests are answered");
        }
      } finally {
        stopped.countDown();
        cleanUp.forEach(Runnable::run);
      }
    }
  }

  /** On SIGTERM or Ctrl-C the process ends when this returns. */
  private static void stopAndWait(CountDownLatch stop, CountDownLatch stopped) {
    stop.countDown();
    await(stopped);
  }

  /** An interrupt ends the wait too, which is how a caller in this process stops the server. */
  private static void await(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException stop) {
      // Not set again, since the accepted requests must still be waited for.
    }
  }

  private Server.Settings settings() {
    require(port >= 0 && port <= 65_535, "--port must be from 0 to 65535");
    require(maxRequests >= 1 && maxRequests <= 1000, "--max-requests must be from 1 to 1000");
    require(
        maxFileMebibytes >= 1 && maxFileMebibytes <= 256, "--max-file-size must be from 1 to 256");
    require(timeout >= 1, "--timeout must be at least 1");
    Set<String> sites =
        origins.stream()
            .map(url -> url.toLowerCase(Locale.ROOT).replaceFirst("/$", ""))
            .collect(Collectors.toSet());
    require(
        sites.stream().allMatch(site -> site.matches("[a-z][a-z0-9+.-]*://[^/*\\s]+")),
        "--allow-origin takes one site with no path, such as https://cat.example");
    Limits usual = Limits.DEFAULT;
    return new Server.Settings(
        new InetSocketAddress(host, port),
        new Access(key(), sites),
        new Limits(
            usual.connections(),
            maxRequests,
            usual.largeRequests(),
            Duration.ofSeconds(timeout),
            usual.transfer()),
        maxFileMebibytes << 20);
  }

  /** No flag takes the key itself, since other users can list a process's arguments. */
  private @Nullable String key() {
    String key =
        keyFile == null ? System.getenv(KEY_VARIABLE) : String.join("\n", Lines.read(keyFile));
    require(
        key == null || key.strip().matches("\\p{Graph}+"),
        (keyFile == null ? KEY_VARIABLE : keyFile)
            + " must hold one key, of ASCII characters with no space");
    return key == null ? null : key.strip();
  }

  private static void require(boolean holds, String message) {
    if (!holds) {
      throw new InputException(message);
    }
  }

  /** This command once for each model, with the flags before the first model and its own. */
  private List<ServeCommand> forEachModel() {
    List<String> args = spec.commandLine().getParseResult().originalArgs();
    List<List<String>> groups = new ArrayList<>(List.of(new ArrayList<>()));
    for (String arg : args.subList(args.indexOf("serve") + 1, args.size())) {
      if (arg.equals("--model") || arg.startsWith("--model=")) {
        groups.add(new ArrayList<>());
      }
      if (!arg.equals("--debug")) {
        groups.getLast().add(arg);
      }
    }
    List<ServeCommand> commands = new ArrayList<>();
    for (List<String> own : groups.subList(1, groups.size())) {
      commands.add(new ServeCommand(terminal));
      CommandLines.configure(new CommandLine(commands.getLast()))
          .parseArgs(
              Stream.concat(groups.getFirst().stream(), own.stream()).toArray(String[]::new));
    }
    return commands;
  }

  /** A language model translates only if it is given languages. */
  private boolean isGenerator() {
    return !spec.commandLine().getParseResult().hasMatchedOption("--target-lang")
        && Generator.isLanguageModel(models.getFirst());
  }

  private void openGenerator(
      Resources resources, Map<String, Generator> generators, Deque<Runnable> cleanUp) {
    Path folder = models.getFirst();
    String name = String.valueOf(folder.toAbsolutePath().normalize().getFileName());
    require(!generators.containsKey(name), "two language models are in folders named " + name);
    Generator model = Generator.open(folder, resources.device().get());
    cleanUp.push(model::close);
    generators.put(name, model);
    terminal.err().println("Serving %s: a language model named %s".formatted(folder, name));
  }

  private ServedModel open(
      Resources resources, @Nullable CorrectionLog corrections, Deque<Runnable> cleanUp) {
    TranslationSystem system = Systems.ofModel(models.getFirst());
    for (OptionSpec flag : spec.commandLine().getParseResult().matchedOptions()) {
      // The device is the server's, and another model may need it.
      if (spec.mixins().values().stream()
          .noneMatch(
              mixin ->
                  mixin.userObject() instanceof DeviceOptions && mixin.options().contains(flag))) {
        FLAGS
            .objection(flag.longestName(), system)
            .ifPresent(objection -> require(false, objection));
      }
    }
    GuidedTranslator model = system.open(models, 1, FLAGS.given(spec), resources);
    cleanUp.push(model::close);
    RealTextSettings settings = text.settings(model.languages(), terminal.err()::println);
    Corrections learnt = corrections == null ? null : corrections.memoryFor(model.languages());
    LineTranslator translator =
        RealText.around(
            model,
            learnt == null
                ? settings
                : settings.withMemories(settings.memories().withCorrections(learnt)));
    // The first client should not wait for what loads on first use.
    translator.translate(List.of(Sentence.of("A test. It has 2 sentences.")));
    terminal
        .err()
        .println(
            "Serving %s: %s to %s"
                .formatted(
                    models.getFirst(), model.languages().source(), model.languages().target()));
    return new ServedModel(translator, learnt);
  }
}
