package trellis.server;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class StopStringsTest {
  private final Random random = new Random(1);

  private String letters(int length) {
    var text = new StringBuilder();
    random.ints(length, 'a', 'd').forEach(text::appendCodePoint);
    return text.toString();
  }

  @Test
  void aTextInPiecesEndsWhereTheWholeWould() {
    for (int trial = 0; trial < 2000; trial++) {
      int length = 1 + random.nextInt(4);
      List<String> stops = List.of(letters(length), letters(length));
      var filter = new StopStrings(stops);
      var whole = new StringBuilder();
      var passed = new StringBuilder();
      for (int pieces = random.nextInt(8); pieces > 0; pieces--) {
        String piece = letters(random.nextInt(4));
        whole.append(piece);
        passed.append(filter.add(piece));
      }
      int end =
          stops.stream()
              .mapToInt(whole::indexOf)
              .filter(at -> at >= 0)
              .min()
              .orElse(whole.length());
      assertEquals(whole.substring(0, end), passed + filter.rest());
      assertEquals(end < whole.length(), filter.hasStopped());
    }
  }
}
