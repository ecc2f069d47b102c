package trellis.nmt.training;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.engine.AdamW;
import trellis.engine.HostTensor;
import trellis.engine.Workspace;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.cpu.CpuDevice;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.Activity;
import trellis.kernels.testing.Backend;
import trellis.nmt.Toys;
import trellis.nmt.data.Batcher;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.model.Transformer;

class UpdaterTest {
  private static final int SYMBOLS = 30;

  /** A model in training. Closing the device frees it. */
  private static final class Training {
    final Transformer model;
    final AdamW optimizer;
    final Updater updater;
    final Examples examples;
    final Batcher batcher;

    Training(
        Device device,
        int tokens,
        float dropout,
        int updateFreq,
        float consistency,
        boolean pooled) {
      examples = Toys.set(Toys.copies(40 * tokens / 64, tokens > 64 ? 70 : 9, SYMBOLS));
      var schedule = new Schedule(1, tokens, updateFreq, 1, 1, 0.1f, 0.01f, 0, consistency, 0, 0);
      Capacity capacity = Capacity.fitting(tokens, List.of(examples));
      model = Toys.model(device, SYMBOLS, true, dropout, 1);
      optimizer = Updater.optimizerFor(model, schedule);
      updater = new Updater(model, optimizer, schedule, capacity, new Workspace(device, pooled));
      batcher = Batcher.shuffled(examples, capacity, 1, 0);
    }

    Training(Device device) {
      this(device, 64, 0.1f, 1, 0, false);
    }

    void update(boolean withTemplate) {
      updater.update(
          batcher::next,
          withTemplate ? Objective.TEMPLATED_TRANSLATION : Objective.TRANSLATION,
          3e-3f,
          _ -> batcher.position());
    }

    double[] losses(int updates) {
      double[] losses = new double[updates];
      for (int i = 0; i < updates; i++) {
        update(i % 2 == 0);
        losses[i] = updater.takeLosses().smoothed();
      }
      return losses;
    }

    Map<String, HostTensor> state() {
      Map<String, HostTensor> all = model.parameters().snapshot();
      all.putAll(optimizer.state().moments());
      return all;
    }
  }

  private static void assertSameBits(
      Map<String, HostTensor> expected, Map<String, HostTensor> found) {
    expected.forEach(
        (name, tensor) -> assertArrayEquals(tensor.values(), found.get(name).values(), name));
  }

  @ParameterizedTest
  @CsvSource({"CUDA_F32,0,0.001", "CUDA_BF16,0,0.03", "CUDA_F32,2,0.001"})
  void capturedUpdatesTrackTheCpuWithTheSameDropout(
      Backend backend, float consistency, double tolerance) {
    try (Device gpu = backend.open();
        Device cpu = Backend.CPU.open()) {
      double[] expected = new Training(cpu, 64, 0.1f, 1, consistency, false).losses(8);
      assertArrayEquals(
          expected, new Training(gpu, 64, 0.1f, 1, consistency, false).losses(8), tolerance);
      assertTrue(expected[7] < expected[0] - 0.2);
    }
  }

  @Test
  void aSteadyUpdateIsTwoGraphLaunchesWithNoAllocationAndNoWait() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      Training training = new Training(device);
      training.losses(2);
      Activity before = device.activity();
      training.update(true);
      training.update(false);
      assertEquals(
          new Activity(
              before.launches(),
              before.capturedLaunches(),
              before.graphLaunches() + 4,
              before.allocations(),
              before.waits(),
              before.bytesRead()),
          device.activity());
    }
  }

  @Test
  @Tag("long")
  void severalLanesOnPooledMemoryGiveTheBitsOfOneOnExactMemory() {
    try (CudaDevice several = (CudaDevice) Backend.CUDA_BF16.open();
        Device one =
            CudaDevice.open(
                new CudaDevice.Options(0, DataType.BF16, CudaDevice.GemmLibrary.CUBLASLT, 1))) {
      boolean real = Backend.isGpu(one);
      Training serial = new Training(one, real ? 4096 : 64, 0.1f, 2, 0, false);
      Training overlapped = new Training(several, real ? 4096 : 64, 0.1f, 2, 0, true);
      serial.losses(real ? 200 : 2);
      several.tuning().adopt(((CudaDevice) one).tuning().choices());
      for (int i = 0; i < (real ? 200 : 2); i++) { // With no wait, so that the host runs ahead.
        overlapped.update(i % 2 == 0);
      }
      assertSameBits(serial.state(), overlapped.state());
    }
  }

  @Test
  void aGpuThatLosesAGradientWhenItOverlapsIsFoundAndTrainsInOrder() {
    try (Device gpu = Backend.CUDA_BF16.open()) {
      Training sound = new Training(gpu);
      assertTrue(sound.updater.checkOverlap(sound.examples));

      List<Matrix> lost = new ArrayList<>();
      InvocationHandler faulty =
          (_, method, arguments) ->
              method.getName().equals("capture")
                  ? gpu.capture(
                      () -> {
                        ((Runnable) arguments[0]).run();
                        lost.forEach(gradient -> gpu.run(new Elementwise.Zero(gradient)));
                      })
                  : method.invoke(gpu, arguments);
      Class<?>[] types = {Device.class};
      Training checked =
          new Training((Device) Proxy.newProxyInstance(types[0].getClassLoader(), types, faulty));
      lost.add(checked.model.embedding().weight().gradient().rows(5, 1));
      assertFalse(checked.updater.checkOverlap(checked.examples));

      Training unchecked = new Training(gpu);
      double[] expected = unchecked.losses(1);
      for (Training training : List.of(sound, checked)) {
        assertArrayEquals(expected, training.losses(1));
        assertSameBits(unchecked.state(), training.state());
      }
    }
  }

  @Test
  void theCpuGivesTheSameBitsAtAnyThreadCount() {
    try (Device one = new CpuDevice(1);
        Device three = new CpuDevice(3)) {
      Training first = new Training(one, 1024, 0.1f, 1, 0, true);
      Training second = new Training(three, 1024, 0.1f, 1, 0, true);
      assertArrayEquals(first.losses(3), second.losses(3));
      assertSameBits(first.state(), second.state());
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void anUpdateOnTheSourceAloneLeavesTheTemplatesPartUntouched(Backend backend) {
    try (Device device = backend.open()) {
      Training training = new Training(device);
      training.update(true);
      Map<String, HostTensor> before = training.state();
      training.update(false);
      training
          .state()
          .forEach(
              (name, after) ->
                  assertEquals(
                      name.contains("template") || name.contains("gate"),
                      Arrays.equals(before.get(name).values(), after.values()),
                      name));
      assertEquals(List.of(0, 0, 2, 1), training.optimizer.state().counters());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CPU", "CUDA_F32"})
  void twoAccumulatedBatchesGiveTheGradientOfBoth(Backend backend) {
    List<Example> examples = Toys.copies(4, 9, SYMBOLS);
    try (Device device = backend.open()) {
      Training whole = new Training(device, 64, 0, 1, 0, false);
      whole.updater.update(() -> examples, Objective.TEMPLATED_TRANSLATION, 1e-3f, _ -> 0);
      Training halves = new Training(device, 64, 0, 2, 0, false);
      Iterator<List<Example>> batches =
          List.of(examples.subList(0, 1), examples.subList(1, 4)).iterator();
      halves.updater.update(batches::next, Objective.TEMPLATED_TRANSLATION, 1e-3f, _ -> 0);
      Map<String, HostTensor> moments = halves.optimizer.state().moments();
      whole
          .optimizer
          .state()
          .moments()
          .forEach(
              (name, m) -> assertArrayEquals(m.values(), moments.get(name).values(), 1e-6f, name));
    }
  }

  @ParameterizedTest
  @EnumSource(Backend.class)
  void anInfiniteGradientIsSkippedAndCounted(Backend backend) {
    try (Device device = backend.open()) {
      Training training = new Training(device);
      training.update(true);
      Map<String, HostTensor> weights = training.model.parameters().snapshot();
      weights.get("decoder.0.ffn.contract.bias").values()[0] = Float.POSITIVE_INFINITY;
      training.model.parameters().load(weights);
      Map<String, HostTensor> before = training.state();
      training.update(true);
      training.update(false);
      assertSameBits(before, training.state());
      assertEquals(List.of(2, 2, 1, 1), training.optimizer.state().counters());
      assertFalse(Float.isFinite(training.optimizer.health().gradientNorm()));
    }
  }
}
