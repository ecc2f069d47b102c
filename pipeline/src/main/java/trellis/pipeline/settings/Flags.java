package trellis.pipeline.settings;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import trellis.text.settings.Flag;

/**
 * The flags that a user gave.
 *
 * @param values by name, such as {@code --beam}, each of its component's type
 */
public record Flags(Map<String, Object> values) {
  public static final Flags NONE = new Flags(Map.of());

  public Flags {
    values = Map.copyOf(values);
  }

  /** The flags that would give a record the values of these. */
  public static Flags of(Stream<DeclaredFlag> declared) {
    Map<String, Object> values = new HashMap<>();
    declared.filter(d -> d.value() != null).forEach(d -> values.put(d.flag().name(), d.value()));
    return new Flags(values);
  }

  public boolean has(String name) {
    return values.containsKey(name);
  }

  /** These flags, and those of {@code defaults} that they lack. */
  public Flags over(Flags defaults) {
    Map<String, Object> both = new HashMap<>(defaults.values);
    both.putAll(values);
    return new Flags(both);
  }

  /** Settings with these flags in place, at any depth. All else keeps its value. */
  public <R extends Record> R applyTo(R settings) {
    return Records.map(
        settings,
        (component, old) -> {
          Flag flag = component.getAnnotation(Flag.class);
          if (flag != null) {
            return has(flag.name()) ? values.get(flag.name()) : old;
          }
          return old instanceof Record inner ? applyTo(inner) : old;
        });
  }
}
