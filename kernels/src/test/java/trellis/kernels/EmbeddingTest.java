package trellis.kernels;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class EmbeddingTest extends RowCases {
  private static final float SCALE = 11.3125f;
  private static final int WORDS = 23;
  private static final int POSITIONS = 6;

  /** Repeated ids, some unused, and filler among them. */
  private int[] ids(int rows) {
    return IntStream.range(0, rows)
        .map(r -> r % 5 == 4 ? -1 : r == 0 ? WORDS - 1 : random.nextInt(WORDS - 3))
        .toArray();
  }

  private static double[][] embed(
      double[][] table, int[] ids, double[][] signals, double[][] mask) {
    return Grid.like(
        mask, (r, c) -> ids[r] < 0 ? 0 : mask[r][c] * (SCALE * table[ids[r]][c] + signals[r][c]));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void forward(Shape shape) {
    int[] ids = ids(shape.rows());
    int[] positions =
        IntStream.of(ids).map(id -> id < 0 ? -1 : random.nextInt(POSITIONS)).toArray();
    double[][] table = normal(WORDS, shape.width(), 0.1);
    double[][] signals = normal(POSITIONS, shape.width());
    double[][] byRow =
        Grid.of(shape.rows(), shape.width(), (r, c) -> ids[r] < 0 ? 0 : signals[positions[r]][c]);
    Matrix tableOnDevice = put(table);
    sliced = shape.sliced();
    for (float rate : new float[] {0, 0.3f}) {
      Dropout dropout = dropout(rate);
      Matrix out = poisoned(shape.rows(), shape.width());
      device.run(
          new Embedding.Forward(
              tableOnDevice, ints(ids), SCALE, putF32(signals), ints(positions), dropout, out));
      assertClose(
          "out at rate " + rate,
          embed(table, ids, byRow, mask(dropout, shape.rows(), shape.width())),
          out);
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void backward(Shape shape) {
    sliced = shape.sliced();
    int[] ids = ids(shape.rows());
    double[][] dOut = normal(shape.rows(), shape.width());
    double[][] old = normal(WORDS, shape.width());
    Matrix dOutOnDevice = put(Grid.like(dOut, (r, c) -> ids[r] < 0 ? Double.NaN : dOut[r][c]));
    for (float rate : new float[] {0, 0.3f}) {
      Dropout dropout = dropout(rate);
      double[][] mask = mask(dropout, shape.rows(), shape.width());
      double[][] gradient = new double[WORDS][shape.width()];
      for (int r = 0; r < ids.length; r++) {
        for (int c = 0; c < shape.width() && ids[r] >= 0; c++) {
          gradient[ids[r]][c] += SCALE * mask[r][c] * dOut[r][c];
        }
      }
      assertIsGradient(gradient, old, at -> Grid.dot(dOut, embed(at, ids, dOut, mask)));
      Matrix dTable = putF32(old);
      device.run(new Embedding.Backward(dOutOnDevice, ints(ids), SCALE, dropout, dTable));
      assertClose("dTable at rate " + rate, Grid.plus(old, gradient), dTable);
    }
  }

  @Test
  void oneRepeatedIdRepeatsItsBits() {
    double[][] dOut = normal(150, 16);
    Matrix dOutOnDevice = put(dOut);
    Matrix ids = ints(IntStream.range(0, 150).map(_ -> 1).toArray());
    Matrix dTable = poisonedF32(2, 16);
    Runnable work =
        () -> {
          device.run(new Elementwise.Zero(dTable));
          device.run(new Embedding.Backward(dOutOnDevice, ids, 1, null, dTable));
        };
    assertRepeats(work, dTable);
    assertClose("dTable", new double[][] {new double[16], Grid.sumOfRows(dOut)[0]}, dTable);
  }
}
