package trellis.nmt.search;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.pipeline.translate.LinkedFuture.await;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Device;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.model.Transformer;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;
import trellis.text.InputException;

@Timeout(300)
class SchedulerTest {
  private static final SearchSettings GREEDY = new SearchSettings(1, 1, 1);

  /** A request for exactly so many tokens. */
  private static Request endless(int tokens) {
    return Request.ofPrompt(new int[] {1}, tokens, tokens + 1).exactly(tokens + 1);
  }

  private static List<CompletableFuture<List<Hypothesis>>> submitAll(
      BeamSearch search, List<Request> requests) {
    RequestBatch batch = RequestBatch.bulk();
    batch.startWork();
    var futures = requests.stream().map(request -> search.submit(request, batch)).toList();
    batch.endWork();
    return futures;
  }

  private static List<Request> randomPrompts(SplittableRandom random, int count, int longest) {
    return Stream.generate(
            () -> {
              int[] prompt = random.ints(random.nextInt(1, 40), 0, BigramDecoder.CLASSES).toArray();
              Request free = Request.ofPrompt(prompt, random.nextInt(longest), 4096);
              return free.withLengths(random.nextInt(1, free.maxLength() + 1), free.maxLength());
            })
        .limit(count)
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "CPU, true, 600, 200",
    "CPU, false, 600, 200",
    "CUDA_F32, true, 24, 8",
    "CUDA_F32, false, 24, 8"
  })
  void underMixedLoadEachRequestGetsItsOwnOutputAndNothingIsLeftBehind(
      Backend backend, boolean readsIntoSlots, int count, int longest) {
    var random = new SplittableRandom(1);
    try (Device device = backend.open()) {
      var decoder = new BigramDecoder(device, readsIntoSlots);
      try (var search = new BeamSearch(decoder, GREEDY)) {
        List<Request> requests = randomPrompts(random, 2 * count, longest);
        var futures = new ArrayList<>(submitAll(search, requests.subList(0, count)));
        for (Request request : requests.subList(count, 2 * count)) {
          futures.add(search.submit(request, RequestBatch.NONE));
          if (random.nextInt(4) == 0) {
            futures.get(random.nextInt(futures.size())).cancel(false);
          }
          if (random.nextInt(12) == 0) {
            futures.getLast().exceptionally(_ -> List.of()).join();
          }
        }
        for (int i = 0; i < futures.size(); i++) {
          if (!futures.get(i).isCancelled()) {
            assertArrayEquals(
                decoder.greedy(requests.get(i)), await(futures.get(i)).getFirst().ids());
          }
        }
      }
      assertEquals(0, decoder.inFlight.get());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void tokensAreReportedAsTheyCome(Backend backend) {
    try (Device device = backend.open();
        var search = new BeamSearch(new BigramDecoder(device, true), GREEDY)) {
      var sampled = GREEDY.sampled(new Sampling(0, 1, 5, 0.9f));
      for (SearchSettings settings : List.of(GREEDY, sampled, new SearchSettings(3, 2, 1))) {
        List<Integer> told = new CopyOnWriteArrayList<>();
        Request request = endless(6).withLengths(4, 7).withSearch(settings);
        int[] best = await(search.submit(request, RequestBatch.NONE, told::add)).getFirst().ids();
        assertEquals(Arrays.stream(best).boxed().toList(), told);
      }
    }
  }

  @Test
  void cancellingADerivedFutureStopsTheSearch() {
    try (Device device = new CpuDevice(1)) {
      var decoder = new BigramDecoder(device, true);
      try (var search = new BeamSearch(decoder, GREEDY)) {
        var derived = new CompletableFuture<CompletableFuture<?>>();
        List<Integer> told = new CopyOnWriteArrayList<>();
        CompletableFuture<Integer> length =
            search
                .submit(endless(3), RequestBatch.NONE)
                .thenCompose(
                    _ ->
                        LinkedFuture.all(
                            List.of(
                                search.submit(endless(50_000), RequestBatch.NONE),
                                search.submit(
                                    endless(50_000),
                                    RequestBatch.NONE,
                                    token -> {
                                      told.add(token);
                                      derived.join().cancel(false);
                                    }))))
                .thenApply(List::size);
        derived.complete(length);
        assertThrows(CancellationException.class, () -> await(length));
        while (decoder.inFlight.get() > 0) {
          Scheduler.of(device).call(() -> 0);
        }
        assertTrue(told.size() < 25_000, told.size() + " tokens");
      }
    }
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored")
  void aShortRequestOvertakesADocument() {
    try (Device device = new CpuDevice(1)) {
      var decoder = new BigramDecoder(device, false);
      try (var search = new BeamSearch(decoder, GREEDY)) {
        var admittedMeanwhile = new CompletableFuture<Integer>();
        decoder.beforeAdmission =
            () -> {
              decoder.beforeAdmission = () -> {};
              search.submit(
                  endless(1),
                  RequestBatch.NONE,
                  _ -> admittedMeanwhile.complete(decoder.admitted.get()));
            };
        var document =
            submitAll(search, IntStream.range(0, 2000).mapToObj(_ -> endless(20)).toList());
        assertTrue(await(admittedMeanwhile) < 200);
        assertEquals(20, await(document.getLast()).getFirst().ids().length);
      }
    }
  }

  @Test
  void anOutputMayBeAsLongAsTheContext() {
    try (Device device = new CpuDevice(1);
        var search = new BeamSearch(new BigramDecoder(device, true), new SearchSettings(2, 1, 1))) {
      Request all = Request.ofPrompt(new int[100], Integer.MAX_VALUE, 3000);
      assertEquals(
          2900,
          search.search(List.of(all.exactly(all.maxLength()))).getFirst().getFirst().ids().length);
    }
  }

  @Test
  void aFailureOrAClosedModelEndsItsRequestsAlone() {
    try (Device device = new CpuDevice(1);
        var other = new BeamSearch(new BigramDecoder(device, true), GREEDY)) {
      var decoder = new BigramDecoder(device, true);
      CompletableFuture<List<Hypothesis>> unfinished;
      try (var search = new BeamSearch(decoder, GREEDY)) {
        decoder.beforeAdmission =
            () -> {
              throw new IllegalStateException("no memory");
            };
        assertThrows(
            IllegalStateException.class, () -> await(search.submit(endless(3), RequestBatch.NONE)));
        decoder.beforeAdmission = () -> {};
        assertFalse(await(search.submit(endless(3), RequestBatch.NONE)).isEmpty());
        unfinished = search.submit(endless(500_000), RequestBatch.NONE);
      }
      assertThrows(CancellationException.class, () -> await(unfinished));
      assertFalse(await(other.submit(endless(3), RequestBatch.NONE)).isEmpty());
    }
  }

  @Test
  void inF32ARequestGivesTheSameBitsWhateverIsSearchedBesideIt() {
    var random = new SplittableRandom(2);
    try (Device device = new CpuDevice(1);
        Transformer model = Toys.model(device, 40, true, 0, 2);
        var search = new BeamSearch(EncoderDecoder.of(model, 40), new SearchSettings(3, 3, 1))) {
      List<Request> requests =
          IntStream.range(0, 120)
              .mapToObj(
                  i ->
                      Request.of(Toys.sentence(random, 1 + i % 23, 40), 1)
                          .withTemplate(i % 3 == 0 ? null : Toys.sentence(random, i % 5, 40))
                          .atMost(3 + i % 7))
              .toList();
      var inBulk = submitAll(search, requests);
      var singly =
          requests.stream().map(request -> search.submit(request, RequestBatch.NONE)).toList();
      await(LinkedFuture.all(inBulk));
      await(LinkedFuture.all(singly));
      for (int i = 0; i < requests.size(); i++) {
        List<Hypothesis> alone = search.search(List.of(requests.get(i))).getFirst();
        for (List<Hypothesis> found : List.of(await(inBulk.get(i)), await(singly.get(i)))) {
          for (int rank = 0; rank < alone.size(); rank++) {
            assertArrayEquals(alone.get(rank).ids(), found.get(rank).ids());
            assertEquals(alone.get(rank).score(), found.get(rank).score());
          }
        }
      }
    }
  }

  @Test
  void aRequestThatCannotFitIsRefusedAndThoseThatFitAloneTakeTurns() {
    try (Device device = Backend.CPU.open()) {
      var decoder = new BigramDecoder(device, true);
      var mostInFlight = new AtomicInteger();
      decoder.beforeAdmission =
          () -> mostInFlight.accumulateAndGet(decoder.inFlight.get() + 1, Math::max);
      try (var search = new BeamSearch(decoder, GREEDY)) {
        decoder.bytesOfToken = device.memory().available() / 128;
        var refusal =
            assertThrows(
                InputException.class, () -> search.submit(endless(500), RequestBatch.NONE));
        assertTrue(refusal.getMessage().contains("ask for fewer tokens"));

        Request large = endless(63);
        var futures = new ArrayList<>(submitAll(search, List.of(large, large)));
        futures.addAll(submitAll(search, List.of(large)));
        futures.add(search.submit(large, RequestBatch.NONE));
        futures.add(
            search.submit(large.withSearch(new SearchSettings(1, 1, 2)), RequestBatch.NONE));
        futures.forEach(
            future -> assertArrayEquals(decoder.greedy(large), await(future).getFirst().ids()));
        assertEquals(1, mostInFlight.get());
      }
    }
  }
}
