package trellis.runs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The file of metrics. A line counts once its newline is written, so a torn one does not. */
final class Metrics {
  private static final int MAX_MEBIBYTES = 256;

  private final Layout layout;

  Metrics(Layout layout) {
    this.layout = layout;
  }

  synchronized void append(String phase, long update, Object values) throws IOException {
    if (!(Json.tree(values) instanceof ObjectNode fields)) {
      throw new IllegalArgumentException("metrics are a record or a map, not " + values);
    }
    ObjectNode line = Json.MAPPER.createObjectNode().put("phase", phase).put("update", update);
    fields.properties().forEach(field -> line.putIfAbsent(field.getKey(), field.getValue()));
    try (var file = FileChannel.open(layout.inside(Layout.METRICS), CREATE, READ, WRITE)) {
      long end = endOfLastLine(file);
      file.truncate(end).position(end);
      for (ByteBuffer bytes = UTF_8.encode(line + "\n"); bytes.hasRemaining(); ) {
        file.write(bytes);
      }
      file.force(false);
    }
  }

  private static long endOfLastLine(FileChannel file) throws IOException {
    ByteBuffer last = ByteBuffer.allocate(1);
    long end = file.size();
    while (end > 0 && file.read(last.clear(), end - 1) == 1 && last.get(0) != '\n') {
      end--;
    }
    return end;
  }

  List<Metric> read() throws IOException {
    Path file = layout.inside(Layout.METRICS);
    if (!Files.exists(file)) {
      return List.of();
    }
    String[] lines = new String(Layout.readAtMost(file, MAX_MEBIBYTES), UTF_8).split("\n", -1);
    List<Metric> metrics = new ArrayList<>();
    for (int i = 0; i < lines.length - 1; i++) {
      if (!lines[i].isBlank()) {
        metrics.add(parse(lines[i], file + ", line " + (i + 1)));
      }
    }
    return metrics;
  }

  private static Metric parse(String text, String place) {
    try {
      JsonNode line = Json.MAPPER.readTree(text);
      if (!line.path("phase").isTextual() || !line.path("update").isIntegralNumber()) {
        throw new RunException(place + ": a metric needs a phase and an update");
      }
      return new Metric(line.path("phase").asText(), line.path("update").asLong(), line);
    } catch (JsonProcessingException e) {
      throw new RunException(place + ": not JSON", e);
    }
  }

  synchronized void truncate(String phase, long lastUpdate) throws IOException {
    write(read().stream().filter(m -> !m.phase().equals(phase) || m.update() <= lastUpdate));
  }

  synchronized void replace(String phase, List<Metric> lines) throws IOException {
    write(Stream.concat(read().stream().filter(m -> !m.phase().equals(phase)), lines.stream()));
  }

  private void write(Stream<Metric> lines) throws IOException {
    String text = lines.map(metric -> metric.values() + "\n").collect(joining());
    layout.replace(Layout.METRICS, text.getBytes(UTF_8));
  }
}
