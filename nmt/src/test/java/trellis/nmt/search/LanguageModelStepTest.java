package trellis.nmt.search;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.layers.Rotary;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.WeightType;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.FusedProducts;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;
import trellis.pipeline.translate.RequestBatch;
import trellis.text.subword.SpecialIds;

/** Drafts and fused kernels change how many steps and launches a search takes, and nothing else. */
class LanguageModelStepTest {
  private static final int SYMBOLS = 64;
  private static final int LENGTH = 24;
  private static final SearchSettings GREEDY = new SearchSettings(1, 1, 1);

  private final RandomGenerator random = new SplittableRandom(5);

  /** Two layers with grouped heads, of which the second sees a window. */
  private static Transformer model(Device device) {
    var attention =
        new AttentionShape(2, 1, 16, AttentionShape.Biases.NONE, AttentionShape.HeadNorm.NONE)
            .windowed(new AttentionShape.Window(9, Set.of(1)));
    var stack =
        new StackShape(
            2,
            attention,
            32,
            Activation.SWIGLU,
            false,
            new NormSpec(NormSpec.Kind.RMS, true),
            new PositionSpec.Rope(Rotary.frequencies(16, 100)));
    var embedding = new EmbeddingShape(false, false, true, new EmbeddingShape.Output(false, false));
    var model =
        new Transformer(
            device,
            new ModelShape(
                32, 256, null, stack, embedding, SpecialIds.OWN, ModelShape.Copying.NONE, 0),
            SYMBOLS,
            false);
    model.parameters().initialize(1);
    return model;
  }

  private static BeamSearch search(Transformer model, boolean drafts) {
    return new BeamSearch(
        new DecoderOnly(List.of(model), OutputTokens.endingWith(SYMBOLS, List.of(2)), drafts),
        GREEDY);
  }

  private int[] ids(int count) {
    return random.ints(count, 3, SYMBOLS).toArray();
  }

  private Request request(int prompt) {
    return Request.ofPrompt(ids(prompt), LENGTH, 256).withLengths(LENGTH - 4, LENGTH);
  }

  /** With a token changed, one left out and one added. */
  private static int[] edited(int[] ids) {
    List<Integer> copy = new ArrayList<>(IntStream.of(ids).boxed().toList());
    copy.set(4, 1);
    copy.remove(/* index */ 10);
    copy.add(15, 1);
    return copy.stream().mapToInt(id -> id).toArray();
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void outputsAndScoresAreThoseOfPlainSteps(Backend backend) {
    try (Device device = backend.open();
        Transformer model = model(device);
        BeamSearch plain = search(model, false);
        BeamSearch drafting = search(model, true)) {
      // The first output crosses into a second page. Rounding could change any token that is free.
      List<Request> requests =
          Stream.of(request(55), request(3).requiring(ids(2), 1).withoutRepeatedNgrams(2))
              .map(
                  r ->
                      backend == Backend.CUDA_BF16
                          ? Request.ofPrompt(r.source(), 0, 256).withPrefix(ids(LENGTH))
                          : r)
              .toList();
      List<Hypothesis> expected = plain.search(requests).stream().map(List::getFirst).toList();
      List<List<Hypothesis>> found =
          drafting.search(
              List.of(
                  requests.get(0).withTemplate(edited(expected.get(0).ids())),
                  requests.get(1).withTemplate(expected.get(1).ids())));
      double tolerance = backend == Backend.CPU ? 0 : backend == Backend.CUDA_F32 ? 1e-3 : 0.15;
      for (int i = 0; i < requests.size(); i++) {
        assertArrayEquals(expected.get(i).ids(), found.get(i).getFirst().ids());
        assertEquals(
            expected.get(i).logProbability(), found.get(i).getFirst().logProbability(), tolerance);
      }
    }
  }

  @Test
  void samplesAndTheirStreamsStayTheSame() {
    try (Device device = Backend.CPU.open();
        Transformer model = model(device);
        BeamSearch plain = search(model, false);
        BeamSearch drafting = search(model, true)) {
      for (int seed = 0; seed < 4; seed++) {
        Request request =
            request(1 + 20 * seed).withSearch(GREEDY.sampled(new Sampling(8, 1, 1))).withSeed(seed);
        Request templated =
            request.withTemplate(
                edited(plain.search(List.of(request)).getFirst().getFirst().ids()));
        int[] expected = plain.search(List.of(templated)).getFirst().getFirst().ids();
        IntStream.Builder told = IntStream.builder();
        assertArrayEquals(
            expected, drafting.submit(templated, RequestBatch.NONE, told).join().getFirst().ids());
        assertArrayEquals(expected, told.build().toArray());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"BF16", "INT4"})
  void aLayerTakesFiveLaunchesAndScoresAsOnTheCpu(WeightType type) {
    Request request = Request.ofPrompt(ids(3), 0, 256).withPrefix(ids(4));
    Backend.CUDA_BF16.open().close();
    try (Device cpu = Backend.CPU.open();
        Transformer exact = model(cpu);
        BeamSearch plain = search(exact, false);
        CudaDevice gpu =
            CudaDevice.open(
                new CudaDevice.Options(
                    0, DataType.BF16, CudaDevice.GemmLibrary.CUBLASLT, 4, type));
        Transformer model = new Transformer(gpu, exact.shape(), SYMBOLS, false)) {
      model.parameters().loadForInference(exact.parameters().snapshot());
      try (BeamSearch tuned = search(model, false);
          BeamSearch fused = search(model, false)) {
        FusedProducts.chooseFor(gpu, () -> tuned.search(List.of(request)));
        long before = gpu.activity().capturedLaunches();
        double found = fused.search(List.of(request)).getFirst().getFirst().logProbability();

        // Beside the layers: positions, the embedding, the logits, and two that choose the token.
        assertEquals(2 * 5 + 5, gpu.activity().capturedLaunches() - before);
        assertEquals(
            plain.search(List.of(request)).getFirst().getFirst().logProbability(),
            found,
            type == WeightType.INT4 ? 1 : 0.1);
      }
    }
  }

  /** How many steps one request takes to write an output. */
  private static int steps(Request request, int[] output) {
    var planner = new DraftPlanner(1, 8, 8, false);
    var drafter = new Drafter(request, List.of(2));
    int steps = 0;
    for (; drafter.steps() < output.length; steps++) {
      DraftPlanner.Plan plan = planner.plan(Map.of(0, drafter));
      int row = 0;
      do {
        drafter.add(output[drafter.steps()]);
      } while (plan != null
          && ++row < plan.width()
          && plan.tokens()[row] == drafter.newest()
          && drafter.steps() < output.length);
    }
    return steps;
  }

  @Test
  void aMatchWithThreeEditsTakesUnderHalfTheSteps() {
    int[] output = IntStream.range(10, 10 + LENGTH - 1).toArray();
    assertTrue(steps(request(5).withTemplate(edited(output)), output) < LENGTH / 2);

    int[] cue = {40, 41, 42};
    int[] prompt =
        Stream.of(new int[] {50, 51}, cue, edited(output), new int[] {2, 52, 53}, cue)
            .flatMapToInt(IntStream::of)
            .toArray();
    assertTrue(steps(Request.ofPrompt(prompt, LENGTH, 256), output) < LENGTH / 2);
  }

  @Test
  void draftsStopWhereTheyFailOrRowsAreDear() {
    int[] template = IntStream.range(100, 120).toArray();
    Request request = request(1).withTemplate(template);
    var planner = new DraftPlanner(48, 2, 8, false);
    Map<Integer, Drafter> many = new HashMap<>();
    IntStream.range(0, 48).forEach(slot -> many.put(slot, new Drafter(request, List.of(2))));
    assertNull(planner.plan(many));

    var drafter = new Drafter(request, List.of(2));
    assertNotNull(planner.plan(Map.of(0, drafter)));
    IntStream.range(200, 205).forEach(drafter::add);
    assertNull(planner.plan(Map.of(0, drafter)));
  }
}
