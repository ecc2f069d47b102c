package trellis.runs;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.AnnotatedParameter;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import java.io.CharConversionException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** JSON in which equal values give equal text on every machine, so that text can be compared. */
final class Json {
  private static final int MAX_MEBIBYTES = 16;

  static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .annotationIntrospector(new NullsWhereDeclared())
          .addModule(new SimpleModule().addSerializer(new SortedSets()))
          .addModule(AddedComponents.module())
          .build();

  private Json() {}

  /** The value as it will be read back: by way of text, where a float and a double can be equal. */
  static JsonNode tree(@Nullable Object value) {
    try {
      return MAPPER.readTree(MAPPER.writeValueAsString(value));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("cannot be written as JSON: " + value, e);
    }
  }

  static <T> T read(Path file, Class<T> type) throws IOException {
    try {
      T value = MAPPER.readValue(Layout.readAtMost(file, MAX_MEBIBYTES), type);
      if (value == null) {
        throw new RunException(file + " is damaged: it holds only null");
      }
      return value;
    } catch (JsonProcessingException | CharConversionException e) {
      throw new RunException(file + " is damaged: " + reason(e), e);
    }
  }

  /** What is wrong, without Jackson's advice to programmers. */
  static String reason(IOException failure) {
    return switch (failure) {
      case ValueInstantiationException e when e.getCause() != null ->
          String.valueOf(e.getCause().getMessage());
      case JsonMappingException e when !e.getPath().isEmpty() ->
          "no usable value for '"
              + e.getPath().stream()
                  .map(JsonMappingException.Reference::getFieldName)
                  .filter(Objects::nonNull)
                  .collect(joining("."))
              + "'";
      default -> "it is not the JSON that was expected";
    };
  }

  /** A record of ours takes a null, or does without a field, only where it says so. */
  private static final class NullsWhereDeclared extends JacksonAnnotationIntrospector {
    @Override
    public JsonSetter.Value findSetterInfo(Annotated member) {
      if (member instanceof AnnotatedParameter field
          && !field.getRawType().isPrimitive()
          && field.getDeclaringClass().isRecord()
          && field.getDeclaringClass().getPackageName().startsWith("trellis.")) {
        var declared = field.getDeclaringClass().getRecordComponents()[field.getIndex()];
        if (!declared.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
          return JsonSetter.Value.construct(Nulls.FAIL, Nulls.FAIL);
        }
      }
      return super.findSetterInfo(member);
    }
  }

  /** The order of {@code Set.of} changes from one JVM to the next. */
  private static final class SortedSets extends JsonSerializer<Set<?>> {
    @Override
    @SuppressWarnings("unchecked")
    public Class<Set<?>> handledType() {
      return (Class<Set<?>>) (Class<?>) Set.class;
    }

    @Override
    public void serialize(Set<?> set, JsonGenerator json, SerializerProvider provider)
        throws IOException {
      provider.defaultSerializeValue(
          set.stream().sorted(Comparator.comparing(Object::toString)).toList(), json);
    }
  }
}
