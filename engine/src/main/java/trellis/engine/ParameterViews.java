package trellis.engine;

import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import trellis.kernels.Buffer;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;

/** Sends the gradient of a tensor that views parameters' memory on to those parameters. */
final class ParameterViews {
  /** A bare matrix does not know whose it is. */
  private static final Map<Buffer, WeakReference<ParameterGroup>> OWNERS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private ParameterViews() {}

  /** Notes that a matrix, which it returns, holds values of this group. */
  static Matrix handOut(Matrix values, ParameterGroup group) {
    OWNERS.computeIfAbsent(values.buffer(), _ -> new WeakReference<>(group));
    return values;
  }

  /** Records the backward pass of a view, if it shows parameters. */
  static void connect(Tensor view) {
    Matrix values = view.value();
    WeakReference<ParameterGroup> owner = OWNERS.get(values.buffer());
    ParameterGroup group = owner == null ? null : owner.get();
    if (group != null) {
      view.tape().record(List.of(view), List.of(), () -> backward(view, values, group));
    }
  }

  private static void backward(Tensor view, Matrix values, ParameterGroup group) {
    Tape tape = view.tape();
    // Gradients are laid out like the values.
    Buffer gradients = group.gradients().buffer();
    Matrix target =
        new Matrix(gradients, values.offset(), values.rows(), values.columns(), values.stride());
    List<Parameter> shown =
        group.parameters().stream().filter(p -> p.gradient().overlaps(target)).toList();
    if (shown.isEmpty()) {
      return;
    }
    boolean whole = shown.getFirst().gradient().equals(target);
    Matrix gradient = view.gradient();
    tape.addGradients(
        shown,
        List.of(gradient),
        accumulate -> {
          if (!accumulate && !whole) {
            shown.forEach(p -> tape.device().run(new Elementwise.Zero(p.gradient())));
          }
          tape.copy(gradient, target, accumulate);
        });
  }
}
