package trellis.cli.terminal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class LineProgressTest {
  @Test
  void progressInALogIsOccasional() {
    var log = new StringWriter();
    var now = new AtomicLong();
    try (var progress = new LineProgress(new PrintWriter(log), now::get, "Parsing", 1000, 3000)) {
      progress.status("loss 2");
      for (int second = 1; second <= 20; second++) {
        now.set(second * 1_000_000_000L);
        progress.advanceTo(1000 + 100 * second);
      }
    }
    assertEquals(
        List.of(
            "Parsing: 2,500 of 3,000 (83%) in 0:00:15, 0:00:05 left; loss 2",
            "Parsing: 3,000 of 3,000 (100%) in 0:00:20; loss 2"),
        log.toString().lines().toList());
  }

  @Test
  void theTimeLeftLeavesOutASlowStart() {
    var log = new StringWriter();
    var now = new AtomicLong();
    try (var progress = new LineProgress(new PrintWriter(log), now::get, "Parsing", 0, 100)) {
      for (int done = 1; done <= 16; done++) {
        now.set((600 + done) * 1_000_000_000L);
        progress.advanceTo(done);
      }
    }
    assertEquals(
        List.of(
            "Parsing: 1 of 100 (1%) in 0:10:01",
            "Parsing: 16 of 100 (16%) in 0:10:16, 0:01:24 left"),
        log.toString().lines().toList());
  }
}
