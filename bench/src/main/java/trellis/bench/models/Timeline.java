package trellis.bench.models;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import trellis.bench.Table;
import trellis.kernels.Device.Timing;
import trellis.text.Disk;

/**
 * Profiles in the Trace Event Format, which Perfetto opens. Each is a process, with a track for its
 * layers and one for its operations. Those were timed one by one, so they lie end to end.
 */
public final class Timeline {
  private static final int LAYERS = 1, OPERATIONS = 2;

  private final List<Map<String, Object>> events = new ArrayList<>();
  private int process;

  public Timeline add(String name, List<Timing> timings) {
    process++;
    name("process_name", 0, name);
    name("thread_name", LAYERS, "layers");
    name("thread_name", OPERATIONS, "operations");
    // In whole nanoseconds, so that rounding makes no two slices overlap.
    long now = 0;
    long layerStart = 0;
    for (int i = 0; i < timings.size(); i++) {
      Timing timing = timings.get(i);
      long end = now + Math.round(1e3 * timing.microseconds());
      slice(
          OPERATIONS,
          timing.kernel(),
          now,
          end,
          Table.row("bytes", timing.bytes(), "flops", timing.flops()));
      now = end;
      if (i + 1 == timings.size() || !timings.get(i + 1).section().equals(timing.section())) {
        slice(LAYERS, timing.section(), layerStart, now, Map.of());
        layerStart = now;
      }
    }
    return this;
  }

  private void name(String kind, int track, String name) {
    events.add(
        Table.row(
            "ph", "M", "name", kind, "pid", process, "tid", track, "args", Map.of("name", name)));
  }

  private void slice(int track, String name, long start, long end, Map<String, Object> details) {
    Map<String, Object> event = Table.row("ph", "X", "name", name, "pid", process, "tid", track);
    event.putAll(Table.row("ts", start / 1e3, "dur", (end - start) / 1e3, "args", details));
    events.add(event);
  }

  public void write(Path file) {
    try {
      Disk.replace(file, new JsonMapper().writeValueAsString(Map.of("traceEvents", events)) + "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
