package trellis.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import trellis.engine.layers.AttentionHeads;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.testing.Backend;

class AttentionVariantsTest {
  private static final int LENGTH = 19;

  /** With a sink of 0 beside L equal scores, each weight is 1 / (L + 1). */
  @Test
  void aLearnedSinkShowsInTheWeightsAndGetsItsGradient() {
    try (Device device = Backend.CUDA_F32.open();
        Parameters parameters = new Parameters(device);
        Workspace workspace = new Workspace(device)) {
      Attention sinks = AttentionVariant.named("sinks").orElseThrow().on(device, 16, Map.of());
      ParameterGroup group = parameters.newGroup("core");
      AttentionHeads heads = new AttentionHeads(group.scope(), sinks, 2);
      parameters.initialize(1);
      parameters.allocateGradients();
      Matrix offsets = device.allocate(DataType.I32, 1, 2);
      device.write(offsets, new int[] {0, LENGTH});
      Sequences one = Sequences.packed(offsets, LENGTH);
      float[] values = new float[LENGTH * 16];
      SplittableRandom random = new SplittableRandom(1);
      for (int n = 0; n < values.length; n++) {
        values[n] = random.nextFloat();
      }
      List<float[][][]> seen = new ArrayList<>();
      try (Tape tape = Tape.training(workspace, null, false)) {
        tape.observeAttention(call -> seen.add(call.ofFirstSequence()));
        Tensor q = tape.variable(LENGTH, 32, new float[LENGTH * 32]);
        Tensor k = tape.variable(LENGTH, 16, values);
        Tensor v = tape.variable(LENGTH, 16, values);
        Tensor out = heads.apply(new Attention.Layout(one, one, 2, false), q, k, v);
        float[] found = out.toArray();
        tape.backward(out, tape.variable(LENGTH, 32, found));
        // The loss is half the sum of squares, and each output falls by its share of the sink.
        double squares = 0;
        for (float x : found) {
          squares += x * x / 2;
        }
        for (float gradient : device.readFloats(group.parameters().getFirst().gradient())) {
          assertEquals(-squares / (LENGTH + 1), gradient, 1e-3);
        }
      }
      assertEquals(1.0 / (LENGTH + 1), seen.getFirst()[1][3][LENGTH - 1], 1e-6);
    }
  }
}
