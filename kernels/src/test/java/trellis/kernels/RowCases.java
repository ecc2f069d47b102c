package trellis.kernels;

import java.util.List;
import java.util.stream.Stream;

/** The shapes for families that treat each row of an activation alike. */
abstract class RowCases extends KernelCases {
  record Shape(int rows, int width, boolean sliced) {}

  Stream<Shape> shapes() {
    return cases(
        List.of(
            new Shape(1, 8, false),
            new Shape(67, 128, false),
            new Shape(13, 72, true),
            new Shape(9, 512, true),
            new Shape(3, 1024, false),
            new Shape(2, 1288, true),
            new Shape(5, 3, true),
            new Shape(35, 37, false),
            new Shape(2, 4104, false)),
        List.of(new Shape(700, 37, false), new Shape(3, 9001, true)),
        List.of(
            new Shape(4096, 128, false), new Shape(1031, 512, true), new Shape(300, 1024, false)));
  }
}
