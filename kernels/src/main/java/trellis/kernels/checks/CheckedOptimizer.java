package trellis.kernels.checks;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.checks.Checks.require;

import java.util.HashSet;
import java.util.List;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;

record CheckedOptimizer(Checks checks, Optimizer inner) implements Optimizer {
  @Override
  public void step(
      List<Group> groups, Settings settings, Matrix controls, Matrix health, Matrix norm) {
    for (Group group : groups) {
      int length = group.weights().columns();
      for (Matrix vector :
          List.of(
              group.weights(), group.gradients(), group.firstMoments(), group.secondMoments())) {
        require("each vector of a group", vector, F32, 1, length);
      }
      checks.working("the working copy", group.working(), 1, length);
      require("the count of steps", group.steps(), I32, 1, 1);
    }
    if (new HashSet<>(groups).size() < groups.size()) {
      throw new IllegalArgumentException("a step was given the same group twice");
    }
    require("the controls", controls, F32, 1, 2);
    require("the health counters", health, I32, 1, 2);
    require("the norm", norm, F32, 1, 1);
    checks.run(() -> inner.step(groups, settings, controls, health, norm));
  }
}
