package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Matrix;

/** One use of a {@link Linear} layer, whose forward product has been issued. */
sealed interface LinearPass permits PlainPass, Fp8Pass, AdaptedPass {
  /** The matrices that its backward pass reads. */
  List<Matrix> saved();

  /** The same pass, for an input that was not kept, and that will be written again here. */
  LinearPass withInput(Matrix x);

  /** For an input that a ReLU made: tells where it is positive. It is among {@link #saved}. */
  Matrix reluMask();

  /**
   * Writes the gradients of the input and of the parameters.
   *
   * <p>The mask of a ReLU between two layers is given to both. Each kind of pass takes the gradient
   * through it on one side only, wherever that is free.
   */
  void backward(
      Matrix dy,
      @Nullable Matrix reluAfter,
      Matrix dx,
      @Nullable Matrix reluBefore,
      boolean addsToDx);
}
