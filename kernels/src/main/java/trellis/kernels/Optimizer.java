package trellis.kernels;

import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;

import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** AdamW over flat buffers, with clipping, and a guard against gradients that are not finite. */
public sealed interface Optimizer extends Op {
  /** Columns of a step's controls: the learning rate, and a factor for every gradient. */
  int RATE = 0, GRADIENT_SCALE = 1;

  /** Columns of the health counters: all skipped steps, and those since the last good one. */
  int SKIPPED = 0, SKIPPED_IN_A_ROW = 1;

  /**
   * Parameters that are updated together. All are dense [1, n], n a multiple of 8, and F32.
   *
   * @param working the copy of the weights to keep current, unless the working type is F32
   * @param steps I32 [1, 1]: how many steps this group has taken
   * @param rateScale multiplies the rate for this group
   * @param decayScale multiplies the weight decay
   */
  record Group(
      Matrix weights,
      @Nullable Matrix working,
      Matrix gradients,
      Matrix firstMoments,
      Matrix secondMoments,
      Matrix steps,
      float rateScale,
      float decayScale) {
    /** With the step's own rate and decay. */
    public Group(
        Matrix weights,
        @Nullable Matrix working,
        Matrix gradients,
        Matrix firstMoments,
        Matrix secondMoments,
        Matrix steps) {
      this(weights, working, gradients, firstMoments, secondMoments, steps, 1, 1);
    }
  }

  /**
   * The fixed settings, with PyTorch's meanings.
   *
   * @param clipNorm scaled gradients longer than this are shortened to it; 0 for no limit
   */
  record Settings(float beta1, float beta2, float epsilon, float weightDecay, float clipNorm) {
    public Settings {
      if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1 && epsilon > 0)) {
        throw new IllegalArgumentException("the betas must be in [0, 1), and epsilon above 0");
      }
      if (!(weightDecay >= 0 && clipNorm >= 0)) {
        throw new IllegalArgumentException("weightDecay and clipNorm cannot be negative");
      }
    }
  }

  /**
   * Takes one step, unless the gradients' norm is not finite: then only the health counters and the
   * norm change. Gradients are left as they are.
   *
   * @param controls F32 [1, 2]
   * @param health I32 [1, 2]
   * @param norm F32 [1, 1]: receives the norm of all the groups' scaled gradients, before clipping
   */
  record Step(List<Group> groups, Settings settings, Matrix controls, Matrix health, Matrix norm)
      implements Optimizer {
    public Step {
      groups = List.copyOf(groups);
      for (Group group : groups) {
        int length = group.weights().columns();
        for (Matrix vector :
            List.of(
                group.weights(), group.gradients(), group.firstMoments(), group.secondMoments())) {
          Require.matrix("each vector of a group", vector, F32, 1, length);
        }
        if (group.working() != null) {
          group.working().requireShape("the working copy", 1, length);
        }
        Require.matrix("the count of steps", group.steps(), I32, 1, 1);
      }
      if (new HashSet<>(groups).size() < groups.size()) {
        throw new IllegalArgumentException("a step was given the same group twice");
      }
      Require.matrix("the controls", controls, F32, 1, 2);
      Require.matrix("the health counters", health, I32, 1, 2);
      Require.matrix("the norm", norm, F32, 1, 1);
    }

    @Override
    public List<Matrix> workingOperands() {
      return groups.stream().map(Group::working).filter(Objects::nonNull).toList();
    }
  }
}
