package trellis.bench.kernels;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import trellis.kernels.Matrix;
import trellis.kernels.Op;

/**
 * One matrix of an operation.
 *
 * @param path such as "Attention.Step.cache.keys"
 * @param swap builds the operation again, with another matrix in this one's place
 */
record Operand(String path, Matrix matrix, Function<Matrix, Op> swap) {
  static List<Operand> allOf(Op op) {
    List<Operand> found = new ArrayList<>();
    String name = op.getClass().getCanonicalName().replace("trellis.kernels.", "");
    collect(name, op, Op.class::cast, found);
    return found;
  }

  private static void collect(
      String path, Object value, Function<Object, Op> rebuild, List<Operand> found) {
    if (value instanceof Matrix matrix) {
      found.add(new Operand(path, matrix, rebuild::apply));
    } else if (value instanceof List<?> list) {
      for (int i = 0; i < list.size(); i++) {
        int index = i;
        collect(
            path,
            list.get(i),
            rebuild.compose(v -> Arrays.asList(with(list.toArray(), index, v))),
            found);
      }
    } else if (value instanceof Record
        && value.getClass().getPackage().equals(Op.class.getPackage())) {
      RecordComponent[] components = value.getClass().getRecordComponents();
      Object[] values = Arrays.stream(components).map(c -> read(c, value)).toArray();
      for (int i = 0; i < values.length; i++) {
        int index = i;
        collect(
            path + "." + components[i].getName(),
            values[i],
            rebuild.compose(v -> construct(value.getClass(), with(values, index, v))),
            found);
      }
    }
  }

  private static Object[] with(Object[] values, int index, Object value) {
    Object[] changed = Arrays.copyOf(values, values.length, Object[].class);
    changed[index] = value;
    return changed;
  }

  private static Object read(RecordComponent component, Object record) {
    try {
      return component.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }

  private static Object construct(Class<?> record, Object[] values) {
    Class<?>[] types =
        Arrays.stream(record.getRecordComponents())
            .map(RecordComponent::getType)
            .toArray(Class<?>[]::new);
    try {
      return record.getConstructor(types).newInstance(values);
    } catch (InvocationTargetException refusal) {
      throw (RuntimeException) refusal.getCause();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot make " + record, e);
    }
  }
}
