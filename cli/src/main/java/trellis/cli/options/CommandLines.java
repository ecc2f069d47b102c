package trellis.cli.options;

import picocli.CommandLine;

/** How every command line is read. */
public final class CommandLines {
  private CommandLines() {}

  public static CommandLine configure(CommandLine commandLine) {
    // picocli would add warnings of its own to our one line, as for an unbalanced quote.
    CommandLine.tracer().setLevel(CommandLine.TraceLevel.OFF);
    return commandLine
        .setColorScheme(CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF))
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(30);
  }
}
