package trellis.nmt.search;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.engine.HostTensor;
import trellis.kernels.Device;
import trellis.kernels.WeightType;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.runtime.Activity;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.FusedProducts;
import trellis.nmt.Toys;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.EncoderDecoder;
import trellis.nmt.decoding.PairScorer;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.Transformer;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.Vocabulary;

class BeamSearchTest {
  private static final int[] NONE = {};

  private static List<List<Hypothesis>> search(Transformer model, int beam, Request... requests) {
    try (var search =
        new BeamSearch(
            EncoderDecoder.of(model, model.embedding().symbols()),
            new SearchSettings(beam, beam, 1))) {
      return search.search(List.of(requests));
    }
  }

  private static Request request(int[] source, int[] template, int[] prefix, int min, int max) {
    return Request.of(source, 1).withTemplate(template).withPrefix(prefix).withLengths(min, max);
  }

  private static void assertSame(List<Hypothesis> expected, List<Hypothesis> found) {
    assertEquals(expected.size(), found.size());
    for (int i = 0; i < found.size(); i++) {
      assertArrayEquals(expected.get(i).ids(), found.get(i).ids());
      assertEquals(expected.get(i).score(), found.get(i).score(), 1e-4);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void aVeryWideBeamIsExhaustiveAndScoresAsTheUncachedModelDoes(Backend backend) {
    int[] source = {3, 6, 4};
    int[] template = {5, 5};
    List<Example> all = new ArrayList<>(List.of(new Example(source, template, NONE)));
    for (int i = 0; all.get(i).target().length < 3; i++) { // Five symbols, the end among them.
      for (int id = 3; id < 7; id++) {
        int[] longer = Arrays.copyOf(all.get(i).target(), all.get(i).target().length + 1);
        longer[longer.length - 1] = id;
        all.add(new Example(source, template, longer));
      }
    }
    try (Device device = backend.open();
        Transformer model = Toys.model(device, 7, true, 0, 1)) {
      List<PairScorer.Scored> scored = PairScorer.score(model, all, true);
      List<Hypothesis> exhaustive =
          IntStream.range(0, all.size())
              .mapToObj(
                  i -> {
                    double sum = scored.get(i).logProbability();
                    return new Hypothesis(
                        all.get(i).target(), sum, sum / (all.get(i).target().length + 1));
                  })
              .sorted(Comparator.comparingDouble(Hypothesis::score).reversed())
              .toList();
      assertEquals(85, exhaustive.size());
      assertSame(exhaustive, search(model, 100, request(source, template, NONE, 1, 4)).getFirst());
      int[] given = exhaustive.get(9).ids();
      assertSame(
          exhaustive.subList(9, 10),
          search(model, 3, request(source, template, given, 1, given.length + 1)).getFirst());
    }
  }

  @Test
  void aMarginDropsSomeHypothesesAndLeavesTheRestAlone() {
    try (Device device = Backend.CPU.open();
        Transformer model = Toys.model(device, 40, false, 0, 1)) {
      Request oneToken = request(new int[] {3, 6, 4}, null, NONE, 2, 2);
      List<Hypothesis> all = search(model, 37, oneToken).getFirst();
      assertSame(all, search(model, 37, oneToken.withMargin(99)).getFirst());
      List<Hypothesis> kept = search(model, 37, oneToken.withMargin(1)).getFirst();
      assertTrue(!kept.isEmpty() && kept.size() < all.size(), kept.size() + " were kept");
      List<Integer> ids = kept.stream().map(h -> h.ids()[0]).toList();
      assertSame(all.stream().filter(h -> ids.contains(h.ids()[0])).toList(), kept);
    }
  }

  @Test
  void inInt8ALineIsCloseToF32AndTheSameBesideOthers() {
    SplittableRandom random = new SplittableRandom(1);
    Request[] requests = new Request[6];
    Arrays.setAll(
        requests,
        i -> request(Toys.sentence(random, 3 + i, 50), null, NONE, 2, 4 + i).withMargin(i % 3));
    try (Device f32 = Backend.CPU.open();
        Device int8 = new CpuDevice(2, WeightType.INT8);
        Transformer exact = Toys.model(f32, 50, false, 0, 1);
        Transformer rounded = new Transformer(int8, exact.shape(), 50, false)) {
      rounded.parameters().loadForInference(exact.parameters().snapshot());
      List<List<Hypothesis>> together = search(rounded, 5, requests);
      for (int i = 0; i < requests.length; i++) {
        Hypothesis best = together.get(i).getFirst();
        Hypothesis alone = search(rounded, 5, requests[i]).getFirst().getFirst();
        assertArrayEquals(best.ids(), alone.ids());
        assertEquals(best.score(), alone.score());
        Request forced = request(requests[i].source(), null, best.ids(), 1, best.ids().length + 1);
        double inF32 = search(exact, 1, forced).getFirst().getFirst().score();
        assertEquals(inF32, best.score(), 0.1);
        assertNotEquals(inF32, best.score(), 1e-6);
      }
    }
  }

  @Test
  void aSearchKeepsWithinTheMemoryThatIsLeft() {
    int symbols = 4096;
    long left = 2 << 20;
    SplittableRandom random = new SplittableRandom(1);
    Request[] requests = new Request[48];
    Arrays.setAll(requests, _ -> request(Toys.sentence(random, 2, symbols), null, NONE, 1, 1));
    try (Device gpu = Backend.CUDA_BF16.open()) {
      Device nearlyFull =
          (Device)
              Proxy.newProxyInstance(
                  Device.class.getClassLoader(),
                  new Class<?>[] {Device.class},
                  (_, method, arguments) ->
                      method.getName().equals("memory")
                          ? new Device.Memory(0, 0, left)
                          : method.invoke(gpu, arguments));
      Transformer model = Toys.model(nearlyFull, symbols, false, 0, 1);
      // Too many rows for our own products, so that the library takes its scratch.
      search(model, 1, request(Toys.sentence(random, 90, symbols), null, NONE, 1, 1));
      long before = gpu.memory().used();
      assertTrue(search(model, 5, requests).stream().noneMatch(List::isEmpty));
      long taken = gpu.memory().peak() - before;
      assertTrue(taken <= left, taken + " bytes");
    }
  }

  @Test
  void aVariantOfAttentionComputesTheSameInSearchAsInTraining() {
    var variant =
        new AttentionVariant(
            "test.cu",
            """
            Score score(Score s, Pair at) { return s + (at.query * at.key + at.head) % 3; }
            bool visible(Pair at) { return at.key != at.query - 1; }
            """);
    int[] source = {3, 6, 4, 5, 5};
    try (Device device = Backend.CUDA_F32.open();
        Transformer plain = Toys.model(device, 7, false, 0, 1);
        Transformer model =
            new Transformer(
                device,
                plain.shape(),
                7,
                false,
                AttentionSites.all(variant.on(device, 16, Map.of())))) {
      model.parameters().initialize(1);
      Hypothesis found = search(model, 2, request(source, null, NONE, 5, 5)).getFirst().getFirst();
      List<Example> pair = List.of(new Example(source, NONE, found.ids()));
      assertEquals(
          PairScorer.score(model, pair, false).getFirst().logProbability(),
          found.logProbability(),
          1e-4);
      assertNotEquals(
          PairScorer.score(plain, pair, false).getFirst().logProbability(),
          found.logProbability(),
          1e-2);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void aLineGivesTheSameListAloneAndAmongOthers(Backend backend) {
    SplittableRandom random = new SplittableRandom(2);
    List<Request> requests = new ArrayList<>();
    requests.add(request(Toys.sentence(random, 60, 40), new int[] {9}, NONE, 1, 24));
    for (int i = 0; i < 7; i++) { // More than the slots, so that finished ones are replaced.
      int[] template = i % 4 == 3 ? null : Toys.sentence(random, i % 4, 40);
      requests.add(
          request(
              Toys.sentence(random, 2 + i, 40),
              template,
              Toys.sentence(random, i % 2, 40),
              1,
              3 + i % 3));
    }
    try (Device device = backend.open();
        Transformer model = Toys.model(device, 40, true, 0, 2)) {
      List<List<Hypothesis>> together = search(model, 3, requests.toArray(Request[]::new));
      for (int i = 1; i < requests.size(); i++) {
        assertSame(search(model, 3, requests.get(i)).getFirst(), together.get(i));
        int[] forced = requests.get(i).rules().prefix();
        assertArrayEquals(forced, Arrays.copyOf(together.get(i).getFirst().ids(), forced.length));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void aModelThatNeverEndsGivesRealHypothesesOfTheLongestLength(Backend backend) {
    try (Device device = backend.open();
        Transformer model = Toys.model(device, 5, true, 0, 1)) {
      Map<String, HostTensor> weights = model.parameters().snapshot();
      Arrays.fill(weights.get("decoder.1.ffn_norm.bias").values(), 1);
      Arrays.fill(
          weights.get("embedding.weight").values(),
          32 * Vocabulary.EOS,
          32 * (Vocabulary.EOS + 1),
          -3);
      model.parameters().load(weights);
      List<Hypothesis> found =
          search(model, 8, request(new int[] {3}, NONE, NONE, 1, 7)).getFirst();
      assertFalse(found.isEmpty());
      assertEquals(6, found.getFirst().ids().length);
      for (Hypothesis hypothesis : found) {
        assertTrue(Double.isFinite(hypothesis.score()));
        assertTrue(IntStream.of(hypothesis.ids()).allMatch(id -> id == 3 || id == 4));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void anEnsembleOfOneModelTwiceIsThatModel(Backend backend) {
    Request request = request(new int[] {4, 9, 7}, null, NONE, 1, 5);
    try (Device device = backend.open();
        Transformer model = Toys.model(device, 20, false, 0, 3);
        Transformer other = Toys.model(device, 20, false, 0, 4);
        var twice =
            new BeamSearch(
                new EncoderDecoder(List.of(model, model), OutputTokens.of(20, SpecialIds.OWN)),
                new SearchSettings(3, 3, 1));
        var mixed =
            new BeamSearch(
                new EncoderDecoder(List.of(model, other), OutputTokens.of(20, SpecialIds.OWN)),
                new SearchSettings(3, 3, 1))) {
      List<Hypothesis> alone = search(model, 3, request).getFirst();
      assertSame(alone, twice.search(List.of(request)).getFirst());
      assertTrue(
          Math.abs(
                  alone.getFirst().score()
                      - mixed.search(List.of(request)).getFirst().getFirst().score())
              > 1e-3);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStepOfOneSentenceTakes52LaunchesAndScoresAsTheUnfusedModelDoes(boolean preNorm) {
    int[] source = {4, 9, 7};
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open();
        var model =
            new Transformer(
                device, new ModelSettings(6, 32, 64, 2, 0, preNorm).shape(), 64, false);
        var search = new BeamSearch(EncoderDecoder.of(model, 64), SearchSettings.DEFAULT)) {
      model.parameters().initialize(1);
      // The first search captures the encoder too. The second needs only a step of its own.
      FusedProducts.chooseFor(
          device, () -> search.search(List.of(Request.of(source, 1).withLengths(2, 17))));
      long before = device.activity().capturedLaunches();
      Hypothesis found =
          search.search(List.of(Request.of(source, 1).exactly(4))).getFirst().getFirst();
      assertEquals(52, device.activity().capturedLaunches() - before);
      List<Example> pair = List.of(new Example(source, NONE, found.ids()));
      assertEquals(
          PairScorer.score(model, pair, false).getFirst().logProbability(),
          found.logProbability(),
          0.1);
    }
  }

  @Test
  void aStepIsOneGraphAndCopiesNoLogitsToTheHost() {
    int symbols = 2048;
    List<Request> request = List.of(request(new int[] {4, 9, 7}, null, NONE, 10, 10));
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open();
        Transformer model = Toys.model(device, symbols, false, 0, 3);
        var search = new BeamSearch(EncoderDecoder.of(model, symbols), SearchSettings.DEFAULT)) {
      search.search(request);
      Activity before = device.activity();
      assertEquals(9, search.search(request).getFirst().getFirst().ids().length);
      Activity after = device.activity();
      assertEquals(1, after.launches() - before.launches(), "only the start is not captured");
      assertEquals(1 + 10, after.graphLaunches() - before.graphLaunches());
      assertTrue(
          after.bytesRead() - before.bytesRead() < symbols / 4,
          "all steps together read less than a row of logits");
    }
  }
}
