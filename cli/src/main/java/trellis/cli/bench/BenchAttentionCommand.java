package trellis.cli.bench;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import trellis.bench.Table;
import trellis.bench.attention.Entry;
import trellis.bench.attention.Findings;
import trellis.bench.attention.Lab;
import trellis.bench.attention.Page;
import trellis.bench.attention.PeerSuite;
import trellis.bench.attention.Peers;
import trellis.bench.attention.Result;
import trellis.bench.attention.Shape;
import trellis.bench.attention.Task;
import trellis.cli.options.DeviceOptions;
import trellis.cli.terminal.Terminal;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.text.InputException;

@Command(
    name = "attention",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = {
      "Checks attention kernels against f64, then times and ranks those that pass.",
      "Exits with 2 if any is rejected. docs/attention-lab.md has the contract."
    },
    footer = {
      "",
      "Example:",
      "  trellis bench attention --new my.cu",
      "  trellis bench attention --kernel my.cu --sweep BLOCK=2,4,8"
    })
final class BenchAttentionCommand implements Callable<Integer> {
  @Option(
      names = "--new",
      paramLabel = "FILE",
      description = "Only write an example to start from.")
  @Nullable Path fresh;

  @Option(
      names = "--from",
      paramLabel = "NAME",
      description =
          "For --new: the kernel starter (the default) or wgmma, or hooks, such as sliding-window."
              + " A wrong name lists them.")
  @Nullable String example;

  @Option(
      names = "--kernel",
      paramLabel = "FILE|NAME",
      description = "A kernel or hooks: your own, an example or a rung. Repeatable.")
  List<String> kernels = new ArrayList<>();

  @Option(
      names = "--sweep",
      paramLabel = "MACRO=A,B",
      description = "Compile each --kernel with each of these values. Repeatable.")
  List<String> sweeps = new ArrayList<>();

  @Option(
      names = "--against",
      split = ",",
      paramLabel = "NAME",
      description =
          "Default: the ladder, unfused,tiled,tensor-core,short,hopper,hopper-fused. Also"
              + " standard, or none.")
  @Nullable List<String> against;

  @Option(
      names = "--shapes",
      split = ",",
      paramLabel = "SHAPE",
      description =
          "SENTENCESxLENGTHxHEADSxSIZE, or a length for 8,192 tokens in 8 heads of 64."
              + " 256x8-64x8:2x64 is ragged, with 2 heads of keys. It may end in +causal,"
              + " +decode[=QUERIES], +fp8 or +blocks=N.")
  List<String> shapes = new ArrayList<>();

  @Option(names = "--causal", description = "Time with a causal mask. The checks cover both.")
  boolean causal;

  @Option(
      names = "--peers",
      description =
          "Also time cuDNN, FlashAttention and FlexAttention. Alone, it runs a suite of long,"
              + " decoding and masked shapes.")
  boolean peers;

  @Option(
      names = "--python",
      paramLabel = "PROGRAM",
      description = "For --peers: a Python with PyTorch. Default: python3.")
  @Nullable String python;

  @Option(
      names = "--emit",
      paramLabel = "DIR",
      description = "Write each timed kernel's PTX, with line information, and its sources.")
  @Nullable Path emitted;

  @Option(
      names = "--merge",
      paramLabel = "FILE",
      description = "Rank a peer's or an earlier run's JSON lines too. Repeatable.")
  List<Path> merges = new ArrayList<>();

  @Option(names = "--page", paramLabel = "FILE", description = "Default: ${DEFAULT-VALUE}.")
  Path page = Path.of("attention-lab.html");

  @Option(names = "--format", paramLabel = "text|jsonl", description = "Default: text.")
  Table.Format format = Table.Format.TEXT;

  @Mixin CheckOptions checks;
  @Mixin DeviceOptions devices;

  private final Terminal terminal;

  BenchAttentionCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() {
    devices.refuseIntegers();
    if (fresh != null) {
      Lab.writeExample(example == null ? "starter" : example, fresh);
      terminal
          .err()
          .println("Wrote " + fresh + ". Next: trellis bench attention --kernel " + fresh);
      return ExitCode.OK;
    }
    if (example != null || (kernels.isEmpty() && !sweeps.isEmpty())) {
      throw new InputException(example != null ? "--from needs --new" : "--sweep needs --kernel");
    }
    if (python != null && !peers) {
      throw new InputException("--python needs --peers");
    }
    Findings findings = measure();
    try (Table table = new Table(format, terminal.out())) {
      (format == Table.Format.TEXT ? findings.ranking() : findings.jsonLines()).forEach(table::add);
    }
    Page.write(findings, page);
    terminal.err().println("Wrote " + page);
    if (!findings.failures().isEmpty()) {
      throw new InputException("rejected: " + String.join(", ", findings.failures().keySet()));
    }
    return ExitCode.OK;
  }

  private Findings measure() {
    List<Entry> own = checks.entries(kernels, sweeps);
    List<Entry> rivals =
        against == null
            ? null
            : against.stream()
                .filter(name -> !name.equals("none"))
                .map(BenchAttentionCommand::rival)
                .toList();
    List<Shape> wanted = shapes.stream().map(Shape::parse).toList();
    List<Result> merged = merges.stream().flatMap(file -> Result.read(file).stream()).toList();
    Page.requireRoom(page);
    try (Device device = devices.open(terminal)) {
      Lab lab = new Lab(checks.rig(devices, device, terminal));
      List<Shape> timed =
          (wanted.isEmpty() ? lab.defaultShapes() : wanted)
              .stream().map(shape -> causal ? shape.masked() : shape).toList();
      boolean isSuite = peers && own.isEmpty() && rivals == null && wanted.isEmpty() && !causal;
      // The user's go first, so that a mistake shows at once.
      List<Task> tasks = new ArrayList<>(tasks(own, timed));
      tasks.addAll(
          isSuite ? PeerSuite.tasks() : rivals == null ? lab.ladder(timed) : tasks(rivals, timed));
      List<Result> others = new ArrayList<>(merged);
      if (peers) {
        others.addAll(
            lab.time(Peers.installed(python == null ? "python3" : python), tasks, isSuite));
      }
      return lab.run(tasks, others, emitted);
    }
  }

  private static List<Task> tasks(List<Entry> entries, List<Shape> shapes) {
    return entries.stream().map(entry -> new Task(entry, shapes)).toList();
  }

  private static Entry rival(String name) {
    return new Entry(AttentionChoice.find(name), Map.of());
  }
}
