package trellis.kernels.cuda.runtime;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.RecordComponent;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.Driver;

/** Lays Java values out as a kernel's C parameters, by the rules that {@link Kernel} states. */
final class KernelArguments {
  private static final int PARAMETER_BYTES = 1024;
  private static final int MAP_BYTES = 128;
  private static final int MAP_ALIGNMENT = 64;

  private static final ClassValue<RecordComponent[]> COMPONENTS =
      new ClassValue<>() {
        @Override
        protected RecordComponent[] computeValue(Class<?> type) {
          RecordComponent[] components = type.getRecordComponents();
          for (RecordComponent component : components) {
            component.getAccessor().setAccessible(true);
          }
          return components;
        }
      };

  private final Driver driver;
  private final CudaMemory memory;
  private final MemorySegment values;
  private final MemorySegment pointers;
  private long position;
  private long operandBytes;

  KernelArguments(Driver driver, CudaMemory memory, Arena arena, @Nullable Object[] arguments) {
    this.driver = driver;
    this.memory = memory;
    long[] starts = new long[arguments.length + 1];
    for (int i = 0; i < arguments.length; i++) {
      int slots = arguments[i] instanceof Structs array ? array.capacity() : 1;
      starts[i + 1] = starts[i] + (long) PARAMETER_BYTES * slots;
    }
    values = arena.allocate(starts[arguments.length] + PARAMETER_BYTES, MAP_ALIGNMENT);
    pointers = arena.allocate(JAVA_LONG, arguments.length + 1L);
    for (int i = 0; i < arguments.length; i++) {
      position = starts[i];
      pointers.setAtIndex(JAVA_LONG, i, values.address() + position);
      Object argument = arguments[i];
      if (argument instanceof Structs array) {
        array.items().forEach(item -> put(item.getClass(), item));
      } else if (argument != null) {
        put(argument.getClass(), argument);
      }
    }
  }

  /** The array of pointers to the values, as the driver takes it. */
  MemorySegment pointers() {
    return pointers;
  }

  /** The size of all the matrices among the arguments. */
  long operandBytes() {
    return operandBytes;
  }

  // A null is left as the zeros that the arena gave.
  private void put(Class<?> type, @Nullable Object value) {
    align(type);
    if (type == Matrix.class) {
      if (value instanceof Matrix matrix) {
        values.set(JAVA_LONG, position, memory.address(matrix));
        values.set(JAVA_INT, position + 8, matrix.rows());
        values.set(JAVA_INT, position + 12, matrix.columns());
        values.set(JAVA_LONG, position + 16, matrix.stride());
        operandBytes += matrix.bytes();
      }
      position += 24;
    } else if (type == TensorMap.class) {
      // The driver refuses a matrix with no elements, from which no kernel has a box to read.
      if (value instanceof TensorMap(Matrix matrix, int boxRows) && matrix.size() > 0) {
        driver.encodeTensorMap(values.asSlice(position), memory.address(matrix), matrix, boxRows);
      }
      position += MAP_BYTES;
    } else if (type.isRecord()) {
      for (RecordComponent component : COMPONENTS.get(type)) {
        put(component.getType(), value == null ? null : get(component, value));
      }
      align(type);
    } else {
      switch (value) {
        case null -> {}
        case Integer number -> values.set(JAVA_INT, position, number);
        case Float number -> values.set(JAVA_FLOAT, position, number);
        case Long number -> values.set(JAVA_LONG, position, number);
        case Boolean flag -> values.set(JAVA_INT, position, flag ? 1 : 0);
        default -> throw new IllegalArgumentException("a kernel cannot take a " + type.getName());
      }
      position += alignment(type);
    }
  }

  private void align(Class<?> type) {
    position = Math.ceilDiv(position, alignment(type)) * alignment(type);
  }

  private static int alignment(Class<?> type) {
    if (type == TensorMap.class) {
      return MAP_ALIGNMENT;
    }
    int alignment = type == Matrix.class || type == long.class || type == Long.class ? 8 : 4;
    if (alignment == 4 && type.isRecord()) {
      for (RecordComponent component : COMPONENTS.get(type)) {
        alignment = Math.max(alignment, alignment(component.getType()));
      }
    }
    return alignment;
  }

  private static @Nullable Object get(RecordComponent component, Object record) {
    try {
      return component.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }
}
