package trellis.bench.attention;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.attention.Definition.Rows;
import trellis.bench.attention.Definition.Scores;
import trellis.bench.checks.Exact;
import trellis.bench.kernels.AttentionBatch;

/** Attention and its gradients by their definitions, in f64. */
record Oracle(Definition definition, boolean causal, double scale, @Nullable BlockLists lists) {
  /** The names of the results, in their order. */
  static final List<String> RESULTS = List.of("out", "gradients.q", "gradients.k", "gradients.v");

  /**
   * The least scale of a row, as a share of the usual one: a kernel may lose the tiniest weights.
   */
  private static final double FLOOR = 0.1;

  /** Given Q, K, V and the output's gradient: the output, and if wanted the three gradients. */
  List<Exact> solve(AttentionBatch batch, List<double[][]> inputs, boolean gradients) {
    List<Exact> results =
        IntStream.of(3, 0, 1, 2)
            .limit(gradients ? RESULTS.size() : 1)
            .mapToObj(inputs::get)
            .map(like -> zeros(like.length, like[0].length))
            .toList();
    int size = batch.headSize();
    int[] queryStarts = AttentionBatch.offsets(batch.queries());
    int[] keyStarts = AttentionBatch.offsets(batch.keys());
    for (int s = 0; s < batch.queries().size(); s++) {
      int[] queries = IntStream.range(0, batch.queries().get(s)).toArray();
      int[] keys = IntStream.range(0, batch.keys().get(s)).toArray();
      for (int head = 0; head < batch.heads() && queries.length * keys.length > 0; head++) {
        int shared = head / batch.headsPerKey();
        Patch own = new Patch(queryStarts[s], queries.length, head * size, size);
        Patch other = new Patch(keyStarts[s], keys.length, shared * size, size);
        int valueSize = batch.valueSize();
        Patch out = new Patch(own.row(), own.rows(), head * valueSize, valueSize);
        Patch values = new Patch(other.row(), other.rows(), shared * valueSize, valueSize);
        List<Exact> found =
            solve(
                new Rows(head, batch.heads(), own.row(), queries, own.of(inputs.get(0))),
                new Rows(shared, batch.keyHeads(), other.row(), keys, other.of(inputs.get(1))),
                values.of(inputs.get(2)),
                gradients ? out.of(inputs.get(3)) : null);
        for (int i = 0; i < results.size(); i++) {
          List.of(out, own, other, values).get(i).add(found.get(i), results.get(i));
        }
      }
    }
    return results;
  }

  static Exact zeros(int rows, int columns) {
    return new Exact(new double[rows][columns], new double[rows][columns]);
  }

  /** A rectangle within a matrix. */
  record Patch(int row, int rows, int column, int columns) {
    double[][] of(double[][] matrix) {
      return Arrays.stream(matrix, row, row + rows)
          .map(values -> Arrays.copyOfRange(values, column, column + columns))
          .toArray(double[][]::new);
    }

    void add(Exact part, Exact sum) {
      for (int r = 0; r < rows; r++) {
        for (int c = 0; c < columns; c++) {
          double before = sum.scales()[row + r][column + c];
          double added = part.scales()[r][c];
          sum.values()[row + r][column + c] += part.values()[r][c];
          sum.scales()[row + r][column + c] = Math.sqrt(before * before + added * added);
        }
      }
    }
  }

  /** The same for some of one head's queries, and all its keys. */
  List<Exact> solve(Rows queries, Rows keys, double[][] v, double @Nullable [][] dOut) {
    double[][] q = definition.changed(false, queries);
    double[][] k = definition.changed(true, keys);
    Scores scores = weights(queries, q, k);
    double[][] kept = kept(scores, k.length);
    Exact out = product(kept, kept, v);
    if (dOut == null) {
      return List.of(out);
    }
    double[][] dDots = new double[q.length][k.length];
    double[][] sizes = new double[q.length][k.length];
    inParallel(
        q.length,
        i -> {
          double mean = definition.normalizes() ? dot(dOut[i], out.values()[i]) : 0;
          double usual = Math.sqrt(dot(dOut[i], dOut[i]));
          for (int j = 0; j < k.length; j++) {
            double weight = definition.normalizes() ? scores.values()[i][j] : 1;
            double factor = weight * scores.slopes()[i][j] * scale;
            if (factor != 0) {
              dDots[i][j] = factor * (dot(dOut[i], v[j]) * scores.kept()[i][j] - mean);
              sizes[i][j] = factor * usual;
            }
          }
        });
    double[][] keptByKey = transposed(kept);
    return List.of(
        out,
        pulledBack(false, queries, product(dDots, sizes, k)),
        pulledBack(true, keys, product(transposed(dDots), transposed(sizes), q)),
        product(keptByKey, keptByKey, dOut));
  }

  /** The output of some of one head's queries, given keys that hooks have already changed. */
  Exact attendToCache(Rows queries, double[][] k, double[][] v) {
    double[][] kept = kept(weights(queries, definition.changed(false, queries), k), k.length);
    return product(kept, kept, v);
  }

  /** Scores whose values are the weights. */
  private Scores weights(Rows queries, double[][] q, double[][] k) {
    int[] seen =
        IntStream.of(queries.positions())
            .map(i -> causal ? Math.min(i + 1, k.length) : k.length)
            .toArray();
    double[][] dots = new double[q.length][k.length + 1];
    inParallel(
        q.length, i -> Arrays.setAll(dots[i], j -> j < seen[i] ? scale * dot(q[i], k[j]) : 0));
    Scores scores = definition.scores(queries, seen, dots);
    for (int i = 0; lists != null && i < q.length; i++) {
      lists.hide(queries.first() + queries.positions()[i], scores.values()[i], k.length);
    }
    inParallel(q.length, i -> weigh(scores.values()[i]));
    return scores;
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

  private static double[][] kept(Scores weights, int keys) {
    double[][] kept = new double[weights.values().length][keys];
    for (int i = 0; i < kept.length; i++) {
      for (int j = 0; j < keys; j++) {
        kept[i][j] = weights.values()[i][j] * weights.kept()[i][j];
      }
    }
    return kept;
  }

  /** {@code factors} times {@code x}. {@code sizes} are the factors before anything cancels. */
  private static Exact product(double[][] factors, double[][] sizes, double[][] x) {
    int columns = x[0].length;
    Exact product = zeros(factors.length, columns);
    double[] squares = Arrays.stream(x).mapToDouble(row -> dot(row, row) / columns).toArray();
    double[] variances = new double[factors.length];
    inParallel(
        factors.length,
        i -> {
          double[] sum = product.values()[i];
          for (int j = 0; j < x.length; j++) {
            double factor = factors[i][j];
            variances[i] += sizes[i][j] * sizes[i][j] * squares[j];
            for (int c = 0; factor != 0 && c < columns; c++) {
              sum[c] += factor * x[j][c];
            }
          }
        });
    double floor = FLOOR * FLOOR * Arrays.stream(variances).average().orElseThrow();
    for (int i = 0; i < variances.length; i++) {
      Arrays.fill(product.scales()[i], Math.sqrt(Math.max(variances[i], floor)));
    }
    return product;
  }

  /** The gradient of some rows, given that of the changed ones. Its scales grow as it does. */
  private Exact pulledBack(boolean areKeys, Rows rows, Exact gradient) {
    double[][] values = definition.pulledBack(areKeys, rows, gradient.values());
    double before = dot(gradient.values(), gradient.values());
    double growth = before > 0 ? Math.sqrt(dot(values, values) / before) : 1;
    for (double[] row : gradient.scales()) {
      Arrays.setAll(row, c -> growth * row[c]);
    }
    return new Exact(values, gradient.scales());
  }

  private static double[][] transposed(double[][] x) {
    double[][] turned = new double[x[0].length][x.length];
    inParallel(turned.length, j -> Arrays.setAll(turned[j], i -> x[i][j]));
    return turned;
  }

  private static void inParallel(int count, IntConsumer work) {
    IntStream.range(0, count).parallel().forEach(work);
  }

  static double dot(double[][] x, double[][] y) {
    return IntStream.range(0, x.length).mapToDouble(row -> dot(x[row], y[row])).sum();
  }

  static double dot(double[] x, double[] y) {
    double sum = 0;
    for (int c = 0; c < x.length; c++) {
      sum += x[c] * y[c];
    }
    return sum;
  }
}
