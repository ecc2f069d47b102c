package trellis.kernels;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the matrices in an operation's records and lists, so that no operation lists them twice.
 */
final class OperandWalk {
  private OperandWalk() {}

  static List<WeightMatrix> matricesIn(Op op) {
    List<WeightMatrix> found = new ArrayList<>();
    visit(op, found);
    return found;
  }

  private static void visit(@Nullable Object value, List<WeightMatrix> found) {
    switch (value) {
      case WeightMatrix matrix -> found.add(matrix);
      case List<?> list -> list.forEach(item -> visit(item, found));
      case Record record when record.getClass().getPackage().equals(Op.class.getPackage()) -> {
        for (RecordComponent component : record.getClass().getRecordComponents()) {
          try {
            visit(component.getAccessor().invoke(record), found);
          } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot read " + component, e);
          }
        }
      }
      case null, default -> {}
    }
  }
}
