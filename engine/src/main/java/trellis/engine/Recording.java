package trellis.engine;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.kernels.Matrix;

/** The operations that a tape has yet to differentiate. */
final class Recording {
  record Node(
      List<Tensor> outputs,
      List<Matrix> saved,
      Runnable backward,
      int lane,
      boolean concurrent,
      String section) {}

  private final List<Node> nodes = new ArrayList<>();
  private final Map<Tensor, List<Node>> unusedBranches = new LinkedHashMap<>();

  void add(Node node) {
    nodes.add(node);
  }

  int size() {
    return nodes.size();
  }

  /**
   * Sets a branch's operations aside, from {@code first} on. They return where its result is first
   * used, so that the backward pass starts on them as early as it can.
   */
  void setAside(int first, Tensor result) {
    List<Node> branch = nodes.subList(first, nodes.size());
    unusedBranches.put(result, List.copyOf(branch));
    branch.clear();
  }

  void used(Tensor root) {
    List<Node> branch = unusedBranches.remove(root);
    if (branch != null) {
      nodes.addAll(branch);
    }
  }

  /** The size of the largest gradient that the backward pass may make. */
  long largestGradientBytes() {
    return nodes.stream()
        .flatMap(node -> node.outputs().stream())
        .mapToLong(Tensor::gradientBytes)
        .max()
        .orElse(0);
  }

  /** Removes the operations from {@code first} on, and returns them. */
  List<Node> removeFrom(int first) {
    List<Node> last = nodes.subList(first, nodes.size());
    List<Node> removed = List.copyOf(last);
    last.clear();
    return removed;
  }

  /** Removes them all, and returns the last first. */
  List<Node> drain() {
    List.copyOf(unusedBranches.keySet()).forEach(this::used);
    List<Node> all = List.copyOf(nodes.reversed());
    nodes.clear();
    return all;
  }
}
