package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.testing.Refusal.refused;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Scoring;
import trellis.kernels.Sequences;
import trellis.kernels.testing.Backend;

/** One layer whose queries, keys and values are a function of the token and its position. */
class PagedCacheTest {
  private static final int WIDTH = 16;

  private static final class Model implements AutoCloseable {
    final Device device;
    final Workspace workspace;
    final PagedCache cache;
    final Attender attender;
    int tokensRead;

    Model(Backend backend, DataType storage, int slots) {
      device = backend.open();
      workspace = new Workspace(device);
      DataType type = storage == null ? device.precision() : storage;
      cache =
          new PagedCache(device, new PagedCache.Shape(1, WIDTH, WIDTH, type), slots, 1, 5000, 100);
      attender = new Attender(device.attention(), null, null);
    }

    /** Quarters, which every storage holds exactly. */
    Tensor embed(Tape tape, int[] ids, int[] positions) {
      float[] values = new float[ids.length * WIDTH];
      for (int n = 0; n < values.length; n++) {
        long seed = (ids[n / WIDTH] * 10_000L + positions[n / WIDTH]) * WIDTH + n % WIDTH;
        values[n] = new SplittableRandom(seed).nextInt(-4, 5) / 4f;
      }
      return tape.variable(ids.length, WIDTH, values);
    }

    Matrix ints(int... values) {
      Matrix matrix = device.allocate(I32, 1, values.length);
      device.write(matrix, values);
      return matrix;
    }

    /** The last token's output, with no cache. */
    float[] whole(int[] ids) {
      try (Tape tape = Tape.inference(workspace)) {
        Tensor x = embed(tape, ids, IntStream.range(0, ids.length).toArray());
        Sequences one = Sequences.packed(ints(0, ids.length), ids.length);
        return last(attender.whole(new Attention.Layout(one, one, 1, true), x, x, x, null));
      }
    }

    /** Returns the last token's output. */
    float[] readAll(int chunkSize) {
      float[] last = {};
      while (cache.hasUnread()) {
        PagedCache.Chunk chunk = cache.nextChunk(chunkSize);
        try (Tape tape = Tape.inference(workspace)) {
          Tensor x = embed(tape, device.readInts(chunk.ids()), device.readInts(chunk.positions()));
          var layout = new Attention.Layout(chunk.sequences(), chunk.contexts(), 1, true);
          last = last(attender.prefill(layout, chunk.entries(0), x, x, x));
          tokensRead += x.rows();
        }
      }
      return last;
    }

    /** The first step of every slot. */
    float[] step(int... ids) {
      IntStream.range(0, ids.length).forEach(slot -> cache.reserve(slot, 1));
      Matrix steps = ints(new int[ids.length]);
      try (Tape tape = Tape.inference(workspace)) {
        Tensor x = embed(tape, ids, device.readInts(cache.absolutePositions(steps)));
        Attention.Cache layer = cache.layer(0, steps, steps.reshape(ids.length, 1));
        return attender.step(layer, 1, Scoring.PLAIN, x, x, x).toArray();
      }
    }

    void assertStepsEqualWholePasses(int[]... prompts) {
      float[] found = step(IntStream.range(0, prompts.length).toArray());
      for (int slot = 0; slot < prompts.length; slot++) {
        float[] mine = Arrays.copyOfRange(found, slot * WIDTH, (slot + 1) * WIDTH);
        assertArrayEquals(whole(join(prompts[slot], slot)), mine, tolerance(), "slot " + slot);
      }
    }

    float tolerance() {
      return device.precision() == DataType.BF16 ? 0.004f : 1e-6f;
    }

    private static float[] last(Tensor out) {
      float[] all = out.toArray();
      return Arrays.copyOfRange(all, all.length - WIDTH, all.length);
    }

    @Override
    public void close() {
      cache.close();
      workspace.close();
      device.close();
    }
  }

  private static int[] prompt(int seed, int length) {
    return new SplittableRandom(seed).ints(length, 0, 50).toArray();
  }

  private static int[] join(int[] first, int... second) {
    return IntStream.concat(IntStream.of(first), IntStream.of(second)).toArray();
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void aPromptReadInChunksSurvivesTheCachesGrowth(Backend backend) {
    try (Model model = new Model(backend, DataType.FP8, 1)) {
      int[] ids = prompt(1, 300);
      model.cache.admitUnshared(0, Arrays.copyOf(ids, 100));
      model.readAll(100);
      int version = model.cache.version();
      model.cache.extend(0, Arrays.copyOfRange(ids, 100, 300));
      assertArrayEquals(model.whole(ids), model.readAll(100), model.tolerance());
      assertNotEquals(version, model.cache.version());
      model.assertStepsEqualWholePasses(ids);
    }
  }

  @Test
  void promptsThatStartAlikeShareTheirWholePages() {
    try (Model model = new Model(Backend.CPU, null, 3)) {
      int[] start = prompt(1, 140);
      int[][] prompts = {join(start, 1, 2), join(start, 3), Arrays.copyOf(start, 128)};
      IntStream.range(0, 3).forEach(slot -> model.cache.admit(slot, prompts[slot]));
      model.readAll(1000);
      assertEquals(142 + 13, model.tokensRead);
      model.assertStepsEqualWholePasses(prompts);

      // The same second page after another first page has other keys.
      prompts[0] = join(prompt(2, 64), Arrays.copyOfRange(start, 64, 140));
      prompts[1] = start;
      IntStream.range(0, 3).forEach(model.cache::release);
      IntStream.range(0, 3).forEach(slot -> model.cache.admit(slot, prompts[slot]));
      model.readAll(50);
      assertEquals(155 + 140 + 12, model.tokensRead);
      model.assertStepsEqualWholePasses(prompts);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_BF16"})
  void anInstructionShorterThanAPageIsReadOnce(Backend backend) {
    try (Model model = new Model(backend, null, 3)) {
      int[] instruction = prompt(1, 40);
      int[] first = join(instruction, prompt(2, 10));
      int[] longer = join(instruction, prompt(3, 30));
      // The third shares the second's first page, which is partly a copy of the first's.
      int[][] prompts = {first, longer, join(Arrays.copyOf(longer, 64), 1, 2)};
      IntStream.range(0, 3).forEach(slot -> model.cache.admit(slot, prompts[slot]));
      assertArrayEquals(model.whole(prompts[2]), model.readAll(1000), model.tolerance());
      assertEquals(50 + 30 + 2, model.tokensRead);
      model.assertStepsEqualWholePasses(prompts);

      IntStream.range(0, 3).forEach(model.cache::release);
      prompts[0] = join(instruction, prompt(4, 12));
      model.cache.admit(0, prompts[0]);
      model.readAll(1000);
      assertEquals(82 + 12, model.tokensRead);
      model.cache.admit(1, prompts[1]);
      model.cache.admit(2, prompts[2]);
      model.readAll(1000);
      model.assertStepsEqualWholePasses(prompts);
    }
  }

  @Test
  void anyOrderOfRequestsKeepsEachRightAndTheMemorySmall() {
    var random = new SplittableRandom(3);
    try (Model model = new Model(Backend.CPU, DataType.BF16, 3)) {
      int[][] prompts = new int[3][];
      for (int round = 0; round < 40; round++) {
        for (int slot = 0; slot < 3; slot++) {
          if (round == 0 || random.nextBoolean()) {
            prompts[slot] =
                join(
                    prompt(random.nextInt(3), random.nextInt(200)),
                    prompt(round, random.nextInt(100)));
            model.cache.admit(slot, prompts[slot]);
          }
        }
        model.readAll(random.nextInt(1, 300));
        model.assertStepsEqualWholePasses(prompts);
      }
      assertTrue(model.cache.bytes() <= 1.5 * (1 + 3 * 5) * 64 * 2 * WIDTH * 2);
    }
  }

  @Test
  void aChunkThatNoLayerReadServesNoLaterPrompt() {
    try (Model model = new Model(Backend.CPU, null, 1)) {
      int[] ids = prompt(1, 130);
      model.cache.admit(0, ids);
      model.cache.nextChunk(200);
      model.cache.admit(0, ids);
      model.readAll(200);
      model.assertStepsEqualWholePasses(ids);
      refused("cannot take 5001", () -> model.cache.admit(0, new int[5001]));
    }
  }
}
