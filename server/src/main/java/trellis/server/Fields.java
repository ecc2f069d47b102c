package trellis.server;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import trellis.pipeline.translate.JsonFields;
import trellis.server.http.Body;
import trellis.text.InputException;
import trellis.text.Segment;
import trellis.text.settings.Ranges;

/** A request's parameters. A form can send only strings, so a number or an object may be one. */
record Fields(Body body) {
  JsonNode get(String name) {
    return body.fields().path(name);
  }

  boolean has(String name) {
    return body.fields().hasNonNull(name)
        && !(get(name).isTextual() && get(name).textValue().isEmpty());
  }

  /** Empty if it is absent. */
  String string(String name) {
    return new JsonFields(body.fields()).string(name);
  }

  /** One string or a list of them. There are none if it is absent. */
  List<String> strings(String name) {
    if (get(name).isArray()) {
      return get(name)
          .valueStream()
          .map(one -> JsonFields.string(one, "each of \"" + name + '"'))
          .toList();
    }
    return has(name) ? List.of(string(name)) : List.of();
  }

  String required(String name) {
    if (!has(name)) {
      throw missing(name);
    }
    return string(name);
  }

  static InputException missing(String name) {
    return new InputException("Invalid request: missing " + name + " parameter");
  }

  double number(String name, double least, double most, double otherwise) {
    double value = has(name) ? get(name).asDouble(Double.NaN) : otherwise;
    if (get(name).isBoolean() || !(value >= least && value <= most)) {
      throw new InputException(
          "\"%s\" must be a number from %s to %s"
              .formatted(name, Ranges.plain(least), Ranges.plain(most)));
    }
    return value;
  }

  int count(String name, int least, int most, int otherwise) {
    double value = number(name, least, most, otherwise);
    if (value != Math.rint(value)) {
      throw new InputException("\"" + name + "\" must be a whole number");
    }
    return (int) value;
  }

  /** An empty text with the request's {@code context} and {@code terms}. */
  Segment hints() {
    if (get("terms").isTextual()) {
      body.fields().set("terms", has("terms") ? Body.object(string("terms")) : null);
    }
    return new JsonFields(body.fields()).segment("");
  }
}
