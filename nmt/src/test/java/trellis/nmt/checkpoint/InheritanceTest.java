package trellis.nmt.checkpoint;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.engine.HostTensor;
import trellis.engine.layers.AttentionHeads;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.kernels.TensorSource;
import trellis.kernels.cpu.CpuDevice;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.model.Transformer;
import trellis.runs.RunException;

class InheritanceTest {
  private record Learning(int parameters) implements Attention {
    @Override
    public void run(Pass pass) {
      throw new UnsupportedOperationException();
    }

    @Override
    public Needs needs() {
      return new Needs(parameters, false);
    }
  }

  private record InMemory(Map<String, HostTensor> tensors) implements Weights {
    @Override
    public void use(Consumer<Map<String, ? extends TensorSource>> work) {
      work.accept(tensors);
    }

    @Override
    public String checksum() {
      return "";
    }
  }

  private static Transformer model(Device device, int symbols, int learned) {
    var shape = new ModelSettings(1, 32, 32, 2, 0, false).shape();
    return new Transformer(
        device, shape, symbols, false, AttentionSites.all(new Learning(learned)));
  }

  private static Weights ones(Device device, int symbols, int learned) {
    try (Transformer parent = model(device, symbols, learned)) {
      parent.parameters().initialize(1);
      Map<String, HostTensor> tensors = parent.parameters().snapshot();
      tensors.values().forEach(tensor -> Arrays.fill(tensor.values(), 1));
      return new InMemory(tensors);
    }
  }

  @ParameterizedTest
  @CsvSource({"32, 32, 1", "32, 1, 0", "1, 32, 0"})
  void aVariantTakesOnlyParametersOfItsOwnShape(int before, int now, float expected) {
    try (Device device = new CpuDevice(1);
        Transformer child = model(device, 24, now)) {
      Models.inherit(child, ones(device, 16, before), 1);
      float[] all = new float[2 * now];
      Arrays.fill(all, expected);
      var learned =
          child.parameters().snapshot().entrySet().stream()
              .filter(tensor -> tensor.getKey().endsWith(AttentionHeads.LEARNED))
              .toList();
      assertEquals(3, learned.size());
      learned.forEach(tensor -> assertArrayEquals(all, tensor.getValue().values()));
    }
  }

  @Test
  void aLargerMatrixIsRefused() {
    try (Device device = new CpuDevice(1);
        Transformer child = model(device, 16, 0)) {
      assertThrows(RunException.class, () -> Models.inherit(child, ones(device, 1000, 0), 1));
    }
  }
}
