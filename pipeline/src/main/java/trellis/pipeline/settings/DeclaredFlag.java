package trellis.pipeline.settings;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.runs.Added;
import trellis.text.settings.Flag;

/** A flag that a settings record declares, with the value that it has there. */
public record DeclaredFlag(RecordComponent component, @Nullable Object value) {
  /** The flags of a record, and of the records in it, in order. */
  public static List<DeclaredFlag> in(Record settings) {
    List<DeclaredFlag> flags = new ArrayList<>();
    for (RecordComponent component : settings.getClass().getRecordComponents()) {
      Object value = Records.get(settings, component);
      if (component.isAnnotationPresent(Flag.class)) {
        flags.add(new DeclaredFlag(component, value));
      } else if (value instanceof Record inner) {
        flags.addAll(in(inner));
      }
    }
    return flags;
  }

  public Flag flag() {
    return component.getAnnotation(Flag.class);
  }

  /** Whether released runs lack the setting. */
  public boolean isAdded() {
    return component.isAnnotationPresent(Added.class);
  }
}
