package trellis.server;

import java.util.List;

/** Passes on a text that arrives in pieces, up to the first of some strings. Not thread-safe. */
final class StopStrings {
  private final List<String> stops;
  private final StringBuilder held = new StringBuilder();
  private boolean stopped;

  /** None may be empty. */
  StopStrings(List<String> stops) {
    this.stops = stops;
  }

  /** What can now be passed on. An end that may become a stop string is held back. */
  String add(String piece) {
    if (stopped) {
      return "";
    }
    held.append(piece);
    int end = stops.stream().mapToInt(held::indexOf).filter(at -> at >= 0).min().orElse(-1);
    stopped = end >= 0;
    if (!stopped) {
      end = 0;
      while (end < held.length() && !startsAStop(held.substring(end))) {
        end++;
      }
    }
    String free = held.substring(0, end);
    held.delete(0, stopped ? held.length() : end);
    return free;
  }

  private boolean startsAStop(String text) {
    return stops.stream().anyMatch(stop -> stop.startsWith(text));
  }

  boolean hasStopped() {
    return stopped;
  }

  /** What is still held when the text ends. */
  String rest() {
    return held.toString();
  }
}
