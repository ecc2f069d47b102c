package trellis.bench.attention;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.attention.Definition.Scores;
import trellis.bench.kernels.AttentionShape;

/** Attention and its gradients by their definitions, in f64. */
record Oracle(Definition definition, boolean causal) {
  /** Given Q, K, V and the output's gradient: the output, and the gradients of Q, K and V. */
  List<double[][]> solve(AttentionShape batch, List<double[][]> inputs) {
    List<double[][]> results =
        IntStream.of(0, 0, 1, 2)
            .mapToObj(inputs::get)
            .map(like -> new double[like.length][like[0].length])
            .toList();
    int size = batch.headSize();
    int[] queryStarts = AttentionShape.offsets(batch.queries());
    int[] keyStarts = AttentionShape.offsets(batch.keys());
    for (int s = 0; s < batch.queries().size(); s++) {
      int[] queries = IntStream.range(0, batch.queries().get(s)).toArray();
      int[] keys = IntStream.range(0, batch.keys().get(s)).toArray();
      for (int head = 0; head < batch.heads() && queries.length * keys.length > 0; head++) {
        int shared = head / batch.headsPerKey();
        Patch own = new Patch(queryStarts[s], queries.length, head * size, size);
        Patch other = new Patch(keyStarts[s], keys.length, shared * size, size);
        List<double[][]> found =
            solve(
                new Rows(head, batch.heads(), own.row(), queries, own.of(inputs.get(0))),
                new Rows(shared, batch.keyHeads(), other.row(), keys, other.of(inputs.get(1))),
                other.of(inputs.get(2)),
                own.of(inputs.get(3)));
        for (int i = 0; i < results.size(); i++) {
          (i < 2 ? own : other).add(found.get(i), results.get(i));
        }
      }
    }
    return results;
  }

  /** A rectangle within a matrix. */
  record Patch(int row, int rows, int column, int columns) {
    double[][] of(double[][] matrix) {
      return Arrays.stream(matrix, row, row + rows)
          .map(values -> Arrays.copyOfRange(values, column, column + columns))
          .toArray(double[][]::new);
    }

    void add(double[][] values, double[][] matrix) {
      for (int r = 0; r < rows; r++) {
        for (int c = 0; c < columns; c++) {
          matrix[row + r][column + c] += values[r][c];
        }
      }
    }
  }

  /** The same for some of one head's queries, and all its keys. */
  List<double[][]> solve(Rows queries, Rows keys, double[][] v, double[][] dOut) {
    double[][] q = definition.changed(false, queries);
    double[][] k = definition.changed(true, keys);
    int size = q[0].length;
    double scale = 1 / Math.sqrt(size);
    int[] seen =
        IntStream.of(queries.positions())
            .map(i -> causal ? Math.min(i + 1, k.length) : k.length)
            .toArray();
    double[][] dots = new double[q.length][k.length + 1];
    inParallel(
        q.length, i -> Arrays.setAll(dots[i], j -> j < seen[i] ? scale * dot(q[i], k[j]) : 0));
    Scores scores = definition.scores(queries, seen, dots);
    double[][] weights = scores.values();
    double[][] d = new double[q.length][k.length];
    double[][] out = new double[q.length][size];
    double[][] dQ = new double[q.length][size];
    inParallel(
        q.length,
        i -> {
          weigh(weights[i]);
          for (int j = 0; j < seen[i]; j++) {
            add(weights[i][j] * scores.kept()[i][j], v[j], out[i]);
          }
          double mean = dot(dOut[i], out[i]);
          for (int j = 0; j < seen[i]; j++) {
            double dWeight = dot(dOut[i], v[j]) * scores.kept()[i][j];
            double dScore = definition.normalizes() ? weights[i][j] * (dWeight - mean) : dWeight;
            d[i][j] = dScore * scores.slopes()[i][j] * scale;
            add(d[i][j], k[j], dQ[i]);
          }
        });
    double[][] dK = new double[k.length][size];
    double[][] dV = new double[k.length][size];
    inParallel(
        k.length,
        j -> {
          for (int i = 0; i < q.length; i++) {
            add(d[i][j], q[i], dK[j]);
            add(weights[i][j] * scores.kept()[i][j], dOut[i], dV[j]);
          }
        });
    return List.of(
        out, definition.pulledBack(false, queries, dQ), definition.pulledBack(true, keys, dK), dV);
  }

  private static void inParallel(int count, IntConsumer work) {
    IntStream.range(0, count).parallel().forEach(work);
  }

  private void weigh(double[] scores) {
    double top = Arrays.stream(scores).max().orElseThrow();
    if (!definition.normalizes() || top == Double.NEGATIVE_INFINITY) {
      Arrays.setAll(scores, j -> scores[j] == Double.NEGATIVE_INFINITY ? 0 : scores[j]);
      return;
    }
    Arrays.setAll(scores, j -> Math.exp(scores[j] - top));
    double sum = Arrays.stream(scores).sum();
    Arrays.setAll(scores, j -> scores[j] / sum);
  }

  static double dot(double[] x, double[] y) {
    double sum = 0;
    for (int c = 0; c < x.length; c++) {
      sum += x[c] * y[c];
    }
    return sum;
  }

  private static void add(double weight, double[] x, double[] sum) {
    for (int c = 0; weight != 0 && c < x.length; c++) {
      sum[c] += weight * x[c];
    }
  }
}
