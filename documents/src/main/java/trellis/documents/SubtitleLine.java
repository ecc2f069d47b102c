package trellis.documents;

import java.util.stream.Collectors;

/**
 * A line of a cue's text.
 *
 * @param startsTurn whether it cannot go on from the line before, as another speaker's cannot
 */
record SubtitleLine(Cue cue, int start, int end, Flow.Trimmed pieces, boolean startsTurn) {
  /** When its lines show, in milliseconds. */
  record Cue(long start, long end) {}

  String words() {
    return pieces.core().stream().map(Passage::words).collect(Collectors.joining()).strip();
  }
}
