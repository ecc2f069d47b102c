package trellis.bench.attention;

import java.util.List;

/** An entry, and the shapes at which to time it. */
public record Task(Entry entry, List<Shape> shapes) {
  public Task {
    shapes = shapes.stream().distinct().toList();
  }

  /** Those of the shapes for which the entry has a kernel. */
  List<Shape> taken() {
    return shapes.stream().filter(shape -> entry.whyNot(shape).isEmpty()).toList();
  }
}
