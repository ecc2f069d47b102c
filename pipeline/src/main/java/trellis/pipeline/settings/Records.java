package trellis.pipeline.settings;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes records apart, and puts them together. */
public final class Records {
  private Records() {}

  /** The value of one of a record's components. */
  public static @Nullable Object get(Record settings, RecordComponent component) {
    try {
      Method accessor = component.getAccessor();
      accessor.setAccessible(true);
      return accessor.invoke(settings);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(component + " cannot be read", e);
    }
  }

  /** A record of the same type, whose constructor has judged what {@code change} gives. */
  @SuppressWarnings("unchecked")
  static <R extends Record> R map(
      R settings, BiFunction<RecordComponent, @Nullable Object, @Nullable Object> change) {
    RecordComponent[] components = settings.getClass().getRecordComponents();
    Object[] values = Stream.of(components).map(c -> change.apply(c, get(settings, c))).toArray();
    try {
      Constructor<?> constructor =
          settings
              .getClass()
              .getDeclaredConstructor(
                  Stream.of(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
      constructor.setAccessible(true);
      return (R) constructor.newInstance(values);
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof RuntimeException refusal
          ? refusal
          : new IllegalStateException(e);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(settings.getClass() + " cannot be made", e);
    }
  }
}
