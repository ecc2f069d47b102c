package trellis.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.codec.http.multipart.DefaultHttpDataFactory;
import io.netty.handler.codec.http.multipart.FileUpload;
import io.netty.handler.codec.http.multipart.HttpData;
import io.netty.handler.codec.http.multipart.HttpPostMultipartRequestDecoder;
import io.netty.handler.codec.http.multipart.InterfaceHttpData;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a request brings, whether as JSON, as a form or in its query.
 *
 * @param fields a form's are strings, or lists of them if a name repeats
 */
public record Body(ObjectNode fields, @Nullable Upload file) {
  private static final int MAX_FIELDS = 10_000;

  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  /** A file in a form. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Upload(String name, byte[] bytes) {}

  /**
   * Reads a request by its type.
   *
   * @throws HttpError if it is malformed
   */
  public static Body of(Request request) {
    String type = request.header("Content-Type").toLowerCase(Locale.ROOT);
    ObjectNode fields = JSON.createObjectNode();
    addForm(request.query(), fields);
    if (type.startsWith("multipart/form-data")) {
      return new Body(fields, addParts(request, fields));
    }
    String text = new String(request.body(), ISO_8859_1);
    // curl -d calls JSON a form, and a script's fetch calls it text.
    if (type.contains("json") || text.startsWith("{")) {
      return new Body(fields.setAll(object(utf8(request.body()))), null);
    }
    addForm(text, fields);
    return new Body(fields, null);
  }

  /** Reads JSON that a client sent. */
  public static ObjectNode object(String text) {
    try {
      if (JSON.readTree(text.startsWith("\uFEFF") ? text.substring(1) : text)
          instanceof ObjectNode object) {
        return object;
      }
      throw new HttpError(400, "a JSON object was expected");
    } catch (JsonProcessingException e) {
      throw new HttpError(400, "not JSON: " + e.getOriginalMessage());
    }
  }

  /** Latin-1 keeps each byte, so that what is not UTF-8 is refused and not replaced. */
  private static void addForm(String form, ObjectNode fields) {
    if (form.chars().filter(c -> c == '&').count() >= MAX_FIELDS) {
      throw new HttpError(413, "a form may have at most " + MAX_FIELDS + " fields");
    }
    try {
      new QueryStringDecoder(
              form.replace("#", "%23"),
              ISO_8859_1,
              /* hasPath= */ false,
              MAX_FIELDS,
              /* semicolonIsNormalChar= */ true)
          .parameters()
          .forEach(
              (name, values) ->
                  values.forEach(value -> add(name, value.getBytes(ISO_8859_1), fields)));
    } catch (IllegalArgumentException e) {
      throw new HttpError(400, "the form has a % that starts no escape");
    }
  }

  private static @Nullable Upload addParts(Request request, ObjectNode fields) {
    var whole =
        new DefaultFullHttpRequest(
            HttpVersion.HTTP_1_1, HttpMethod.POST, "/", Unpooled.wrappedBuffer(request.body()));
    whole.headers().set(request.headers());
    HttpPostMultipartRequestDecoder parts = null;
    try {
      parts =
          new HttpPostMultipartRequestDecoder(
              new DefaultHttpDataFactory(/* useDisk= */ false), whole, UTF_8);
      Upload file = null;
      for (InterfaceHttpData part : parts.getBodyHttpDatas()) {
        if (part instanceof FileUpload upload) {
          if (file != null) {
            throw new HttpError(400, "send one file at a time");
          }
          file = new Upload(upload.getFilename(), upload.get());
        } else {
          add(part.getName(), ((HttpData) part).get(), fields);
        }
      }
      return file;
    } catch (DecoderException
        | IOException
        | IllegalArgumentException
        | IndexOutOfBoundsException e) {
      throw new HttpError(400, "the multipart form is damaged");
    } finally {
      if (parts != null) {
        parts.destroy();
      }
    }
  }

  /** A form ends its lines with CRLF, whatever was typed. */
  private static void add(String name, byte[] bytes, ObjectNode fields) {
    String value = utf8(bytes).replace("\r\n", "\n");
    if (!fields.has(name)) {
      fields.put(name, value);
    } else if (fields.get(name).isArray()) {
      fields.withArrayProperty(name).add(value);
    } else {
      String first = fields.get(name).textValue();
      fields.putArray(name).add(first).add(value);
    }
  }

  private static String utf8(byte[] bytes) {
    try {
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw new HttpError(400, "the request is not valid UTF-8");
    }
  }
}
