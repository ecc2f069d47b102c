package trellis.nmt.training;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.engine.AdamW;
import trellis.engine.HostTensor;
import trellis.engine.Workspace;
import trellis.engine.ranks.Ranks;
import trellis.kernels.AllReduce;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Evaluate;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.model.Transformer;

/**
 * A rank whose twin has the same batches doubles its gradients and its tokens, which changes no bit
 * of an update. A bucket that left early, late, twice or never would change many.
 */
class SummedUpdatesTest {
  private static final int SYMBOLS = 30;
  private static final long BUCKET_BYTES = 16 << 10;

  private record Twins(Device device, AllReduce first) implements Ranks {
    @Override
    public int index() {
      return 0;
    }

    @Override
    public int count() {
      return 2;
    }

    @Override
    public double[] sum(double... values) {
      return Arrays.stream(values).map(value -> 2 * value).toArray();
    }

    @Override
    public void sum(Matrix values) {
      first.sum(values);
      device.run(Evaluate.add(values, values));
    }

    @Override
    public List<byte[]> exchange(byte[] mine) {
      return List.of(mine, mine);
    }
  }

  private static Map<String, HostTensor> train(Device device, Ranks ranks, int updateFreq) {
    boolean real = Backend.isGpu(device);
    int tokens = real ? 4096 : 64;
    var examples = Toys.set(Toys.copies(tokens, real ? 70 : 9, SYMBOLS));
    var schedule = new Schedule(1, tokens, updateFreq, 1, 1, 0.1f, 0.01f, 0, 0, 0, 0);
    Capacity capacity = Capacity.fitting(tokens, List.of(examples));
    Batcher batcher = Batcher.shuffled(examples, capacity, 1, 0);
    try (Transformer model = Toys.model(device, SYMBOLS, true, 0.1f, 1);
        AdamW optimizer = Updater.optimizerFor(model, schedule);
        var updater =
            new Updater(model, optimizer, schedule, capacity, new Workspace(device, true))) {
      updater.shareWith(ranks, BUCKET_BYTES);
      for (int i = 0; i < (real ? 100 : 4); i++) {
        updater.update(
            batcher::next,
            i % 2 == 0 ? Objective.TEMPLATED_TRANSLATION : Objective.TRANSLATION,
            3e-3f,
            _ -> batcher.position());
      }
      Map<String, HostTensor> state = model.parameters().snapshot();
      state.putAll(optimizer.state().moments());
      return state;
    }
  }

  private static void assertPlainBits(Device device, AllReduce first, int updateFreq) {
    Map<String, HostTensor> plain = train(device, Ranks.ALONE, updateFreq);
    Map<String, HostTensor> summed = train(device, new Twins(device, first), updateFreq);
    plain.forEach(
        (name, tensor) -> assertArrayEquals(tensor.values(), summed.get(name).values(), name));
  }

  @ParameterizedTest
  @CsvSource({"CPU,1", "CPU,2", "CUDA_BF16,1"})
  void bucketsSumEveryGradientOnce(Backend backend, int updateFreq) {
    try (Device device = backend.open()) {
      assertPlainBits(device, _ -> {}, updateFreq);
    }
  }

  @Test
  @Tag("long")
  void capturedUpdatesThroughOneRankOfNcclGiveTheBitsOfPlainOnes() {
    try (CudaDevice gpu = (CudaDevice) Backend.CUDA_BF16.open()) {
      assumeTrue(Backend.isGpu(gpu), "NCCL needs a real GPU");
      try (AllReduce.Link nccl = joinAlone(gpu)) {
        var failure = new CompletableFuture<String>();
        nccl.onFailure(failure::complete);
        int[] sums = {0};
        AllReduce counted =
            values -> {
              sums[0]++;
              nccl.sum(values);
            };
        assertPlainBits(gpu, counted, 1);
        assertPlainBits(gpu, counted, 2);
        assertTrue(sums[0] > 20);
        assertTrue(!failure.isDone(), failure.getNow(""));
        System.out.println(nccl.name() + " ran with one rank on " + gpu.name());
      }
    }
  }

  private static AllReduce.Link joinAlone(CudaDevice gpu) {
    try {
      return gpu.joinRanks(0, 1, id -> id).orElseThrow();
    } catch (DeviceException e) {
      if (!String.valueOf(e.getMessage()).contains("was not found")) {
        throw e;
      }
      System.out.println("NCCL did not run: " + e.getMessage());
      return abort(e.getMessage());
    }
  }
}
