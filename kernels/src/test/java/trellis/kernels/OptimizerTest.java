package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.Optimizer.Group;
import trellis.kernels.Optimizer.Settings;

class OptimizerTest extends KernelCases {
  private static final float RATE = 0.05f;
  private static final float SCALE = 0.125f;

  record Case(List<Integer> sizes, float decay, float clip) {}

  Stream<Case> shapes() {
    return cases(
        List.of(
            new Case(List.of(8), 0, 0),
            new Case(List.of(1000, 24), 0.1f, 1),
            new Case(List.of(40, 9000, 264), 0.01f, 1e6f)),
        List.of(new Case(List.of(100_008), 0.1f, 1)),
        List.of(new Case(List.of(1_500_008, 300_000), 0.1f, 1)));
  }

  /** A group on the device, and AdamW by its definition beside it. */
  private final class Parameters {
    final Group group;
    double[][] w;
    double[][] m;
    double[][] v;
    double[][] g;
    int steps;

    Parameters(int n, int steps) {
      this.steps = steps;
      w = normal(1, n);
      m = normal(1, n, steps == 0 ? 0 : 0.1);
      v = Grid.times(m, m);
      Matrix copy = working == DataType.F32 ? null : put(w);
      group = new Group(putF32(w), copy, poisonedF32(1, n), putF32(m), putF32(v), ints(steps));
    }

    void drawGradients() {
      g = normal(1, w[0].length);
      g[0][1] = 0;
      set(group.gradients(), g);
    }

    void step(Settings s, double factor) {
      steps++;
      m = Grid.combine(s.beta1(), m, (1.0 - s.beta1()) * factor, g);
      v = Grid.combine(s.beta2(), v, (1.0 - s.beta2()) * factor * factor, Grid.times(g, g));
      double first = 1 - Math.pow(s.beta1(), steps);
      double second = 1 - Math.pow(s.beta2(), steps);
      w =
          Grid.like(
              w,
              (r, c) ->
                  w[r][c] * (1 - (double) RATE * s.weightDecay())
                      - RATE * m[r][c] / first / (Math.sqrt(v[r][c] / second) + s.epsilon()));
    }

    void check() {
      assertClose("first moments", m, group.firstMoments());
      assertClose("second moments", v, group.secondMoments());
      assertClose("weights", w, group.weights());
      if (group.working() != null) {
        assertClose("working copy", w, group.working());
      }
      assertExactly("gradients", g, group.gradients());
      assertArrayEquals(new int[] {steps}, device.readInts(group.steps()));
    }
  }

  private void step(List<Parameters> all, Settings settings, Matrix health, Matrix norm) {
    Matrix controls = putF32(new double[][] {{RATE, SCALE}});
    device.run(
        new Optimizer.Step(
            all.stream().map(p -> p.group).toList(), settings, controls, health, norm));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("shapes")
  void followsAdamW(Case c) {
    Settings settings = new Settings(0.9f, 0.98f, 1e-4f, c.decay(), c.clip());
    List<Parameters> all =
        c.sizes().stream().map(n -> new Parameters(n, n == 24 ? 40 : 0)).toList();
    Matrix health = ints(4, 2);
    Matrix norm = poisonedF32(1, 1);
    for (int i = 0; i < 3; i++) {
      all.forEach(Parameters::drawGradients);
      double length = SCALE * Math.sqrt(all.stream().mapToDouble(p -> Grid.dot(p.g, p.g)).sum());
      double factor = SCALE * (c.clip() > 0 ? Math.min(1, c.clip() / length) : 1);
      step(all, settings, health, norm);
      all.forEach(p -> p.step(settings, factor));
      assertClose("norm", new double[][] {{length}}, norm);
      all.forEach(Parameters::check);
      assertArrayEquals(new int[] {4, 0}, device.readInts(health));
    }
  }

  @ParameterizedTest
  @ValueSource(doubles = {Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN})
  void skipsAndCountsGradientsThatAreNotFinite(double bad) {
    List<Parameters> all = List.of(new Parameters(64, 3), new Parameters(520, 3));
    all.forEach(Parameters::drawGradients);
    Parameters last = all.getLast();
    last.g[0][519] = bad;
    set(last.group.gradients(), last.g);
    Matrix health = ints(5, 0);
    Matrix norm = putF32(new double[1][1]);
    for (float clip : new float[] {0, 1}) {
      step(all, new Settings(0.9f, 0.98f, 1e-8f, 0.1f, clip), health, norm);
    }
    assertArrayEquals(new int[] {7, 2}, device.readInts(health));
    assertFalse(Double.isFinite(get(norm)[0][0]));
    for (Parameters p : all) {
      p.check();
      assertExactly("weights", p.w, p.group.weights());
    }
  }

  @Test
  void productsSeeTheNewWeights() {
    Parameters p = new Parameters(64, 0);
    p.drawGradients();
    Matrix weights =
        (p.group.working() == null ? p.group.weights() : p.group.working()).reshape(8, 8);
    Matrix identity = put(Grid.of(8, 8, (r, c) -> r == c ? 1 : 0));
    Matrix y = poisoned(8, 8);
    device.run(new Matmul.Forward(identity, weights, null, false, y, false));
    step(List.of(p), new Settings(0.9f, 0.98f, 1e-8f, 0, 0), ints(0, 0), poisonedF32(1, 1));
    device.run(new Matmul.Forward(identity, weights, null, false, y, false));
    assertClose("y", Grid.transpose(get(weights)), y);
  }
}
