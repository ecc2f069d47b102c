package trellis.cli.bench;

import picocli.CommandLine.Command;

/** The {@code bench} command. */
@Command(
    name = "bench",
    description = "Times parts of Trellis.",
    synopsisSubcommandLabel = "SUITE",
    subcommands = {
      BenchKernelsCommand.class,
      BenchAttentionCommand.class,
      BenchTextCommand.class,
      BenchMemoryCommand.class,
      BenchTrainCommand.class,
      BenchTranslateCommand.class,
      BenchLmCommand.class,
      BenchTuneCommand.class,
      BenchCompareCommand.class,
    },
    footer = {"", "Example:", "  trellis bench kernels --format jsonl"})
public final class BenchCommand {}
