package trellis.runs;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.SerializationConfig;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.fasterxml.jackson.databind.ser.BeanPropertyWriter;
import com.fasterxml.jackson.databind.ser.BeanSerializerModifier;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Leaves out each {@link Added} component that has its old value, and puts it back on reading. */
public final class AddedComponents {
  private AddedComponents() {}

  /** Whether a component is left out of what is stored, when it has this value. */
  public static boolean isOmitted(RecordComponent component, @Nullable Object value) {
    if (!component.isAnnotationPresent(Added.class)) {
      return false;
    }
    JsonNode old = before(component);
    JsonNode now = Json.tree(value);
    return (old.isNumber() && now.isNumber()) ? old.asDouble() == now.asDouble() : old.equals(now);
  }

  /**
   * Writes into stored settings the old values that they leave out, as far as a record has them.
   */
  static void spellOut(JsonNode stored, Class<?> type) {
    if (stored instanceof ObjectNode fields && type.isRecord()) {
      for (RecordComponent component : type.getRecordComponents()) {
        if (component.isAnnotationPresent(Added.class)) {
          fields.putIfAbsent(component.getName(), before(component));
        }
        spellOut(fields.path(component.getName()), component.getType());
      }
    }
  }

  private static JsonNode before(RecordComponent component) {
    String text = component.getAnnotation(Added.class).before();
    try {
      return component.getType() == String.class || component.getType().isEnum()
          ? TextNode.valueOf(text)
          : Json.MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(component + " has an old value that is not JSON", e);
    }
  }

  private static List<RecordComponent> addedTo(BeanDescription bean) {
    return Stream.ofNullable(bean.getBeanClass().getRecordComponents())
        .flatMap(Stream::of)
        .filter(component -> component.isAnnotationPresent(Added.class))
        .toList();
  }

  static SimpleModule module() {
    return new SimpleModule("added")
        .setSerializerModifier(
            new BeanSerializerModifier() {
              @Override
              public List<BeanPropertyWriter> changeProperties(
                  SerializationConfig config, BeanDescription bean, List<BeanPropertyWriter> all) {
                for (RecordComponent added : addedTo(bean)) {
                  all.replaceAll(
                      p -> p.getName().equals(added.getName()) ? new Omitting(p, added) : p);
                }
                return all;
              }
            })
        .setDeserializerModifier(
            new BeanDeserializerModifier() {
              @Override
              public JsonDeserializer<?> modifyDeserializer(
                  DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> plain) {
                List<RecordComponent> added = addedTo(bean);
                return added.isEmpty() ? plain : new Filling(plain, added);
              }
            });
  }

  private static final class Omitting extends BeanPropertyWriter {
    private final transient RecordComponent component;

    Omitting(BeanPropertyWriter plain, RecordComponent component) {
      super(plain);
      this.component = component;
    }

    @Override
    public void serializeAsField(Object bean, JsonGenerator json, SerializerProvider provider)
        throws Exception {
      if (!isOmitted(component, get(bean))) {
        super.serializeAsField(bean, json, provider);
      }
    }
  }

  private static final class Filling extends DelegatingDeserializer {
    private final transient List<RecordComponent> added;

    Filling(JsonDeserializer<?> plain, List<RecordComponent> added) {
      super(plain);
      this.added = added;
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> plain) {
      return new Filling(plain, added);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context)
        throws IOException {
      JsonNode stored = context.readTree(parser);
      if (stored instanceof ObjectNode fields) {
        added.forEach(component -> fields.putIfAbsent(component.getName(), before(component)));
      }
      try (JsonParser filled = stored.traverse(parser.getCodec())) {
        filled.nextToken();
        return super.deserialize(filled, context);
      }
    }
  }
}
