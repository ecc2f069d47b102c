package trellis.nmt.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Device;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.model.Transformer;

class RequestTest {
  private static final int SYMBOLS = 60;
  private static final Request PLAIN = Request.of(new int[] {4, 9, 7}, 1).atMost(5);

  private static List<List<List<Integer>>> outputs(
      Device device, SearchSettings settings, List<Request> requests) {
    try (Transformer model = Toys.model(device, SYMBOLS, false, 0, 1);
        var search = new BeamSearch(EncoderDecoder.of(model, SYMBOLS - 1), settings)) {
      return search.search(requests).stream()
          .map(list -> list.stream().map(h -> Arrays.stream(h.ids()).boxed().toList()).toList())
          .toList();
    }
  }

  private static SearchSettings samples(int count, long seed) {
    return new SearchSettings(1, count, 1, new Sampling(0, 3, seed));
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void everyHypothesisAndSampleHoldsWhatIsRequired(Backend backend) {
    int[] twice = {20, 21};
    int[] neverChosen = {SYMBOLS - 1};
    Request request =
        PLAIN
            .requiring(twice, 1)
            .requiringInOrder(List.of(new int[] {31}, neverChosen))
            .requiring(twice, 1)
            .barring(twice)
            .barring(new int[] {31})
            .withoutLoops();
    try (Device device = backend.open()) {
      for (SearchSettings settings : List.of(new SearchSettings(3, 3, 1), samples(3, 1))) {
        var found = outputs(device, settings, List.of(PLAIN, request)).getLast();
        assertEquals(3, found.size());
        for (List<Integer> ids : found) {
          assertEquals(3, ids.toString().split("20, 21", -1).length, ids.toString());
          assertEquals(
              List.of(31, SYMBOLS - 1),
              ids.stream().filter(id -> id == 31 || id == SYMBOLS - 1).toList());
        }
      }
    }
  }

  @Test
  void manyRequiredPhrasesAllAppearAndTheirRulesMayOutgrowTheirMemory() {
    Request request = PLAIN;
    for (int id = 10; id < 50; id++) {
      request = request.requiring(new int[] {id}, 1);
    }
    try (Device device = new CpuDevice(1)) {
      for (var found :
          outputs(device, new SearchSettings(2, 1, 1), Collections.nCopies(16, request))) {
        assertTrue(found.getFirst().containsAll(IntStream.range(10, 50).boxed().toList()));
      }
    }
  }

  @Test
  void aSampleDependsOnItsSeedsAndNotOnOtherLinesOrThreads() {
    List<Request> lines = IntStream.range(0, 9).mapToObj(PLAIN::withSeed).toList();
    try (Device one = new CpuDevice(1);
        Device two = new CpuDevice(2)) {
      var together = outputs(two, samples(2, 1), lines);
      assertEquals(18, together.stream().flatMap(List::stream).distinct().count());
      assertEquals(together.subList(6, 7), outputs(one, samples(2, 1), lines.subList(6, 7)));
      assertNotEquals(together, outputs(two, samples(2, 2), lines));
    }
  }

  @Test
  void anOutputMayRepeatAsOftenAsItsSourceDoes() {
    assertEquals(2, PLAIN.withoutLoops().rules().mostRepeats());
    int[] laughter = {9, 4, 5, 4, 5, 4, 5, 4, 5, 4};
    assertEquals(4, Request.of(laughter, 1).withoutLoops().rules().mostRepeats());
  }

  @Test
  void anInterruptedSearchStopsAndCanBeUsedAgain() {
    try (Device device = new CpuDevice(1);
        Transformer model = Toys.model(device, SYMBOLS, false, 0, 1);
        var search = new BeamSearch(EncoderDecoder.of(model, SYMBOLS), SearchSettings.DEFAULT)) {
      double score = search.search(List.of(PLAIN)).getFirst().getFirst().score();
      Thread.currentThread().interrupt();
      try {
        assertThrows(CancellationException.class, () -> search.search(List.of(PLAIN)));
      } finally {
        assertTrue(Thread.interrupted());
      }
      assertEquals(score, search.search(List.of(PLAIN)).getFirst().getFirst().score());
    }
  }

  @Test
  void whatCannotFitIsRefused() {
    assertThrows(IllegalArgumentException.class, () -> PLAIN.requiring(new int[] {5, 6}, 512));
    assertThrows(IllegalArgumentException.class, () -> PLAIN.requiring(new int[] {5}, 3).atMost(3));
    assertThrows(IllegalArgumentException.class, () -> PLAIN.barring(new int[0]));
  }
}
