package trellis.nmt.model;

import static trellis.nmt.checkpoint.ModelSettings.Positions.LEARNED;
import static trellis.nmt.checkpoint.ModelSettings.Positions.ROPE;
import static trellis.nmt.checkpoint.ModelSettings.Positions.SINUSOIDAL;
import static trellis.nmt.shape.Activation.GELU;
import static trellis.nmt.shape.Activation.RELU;
import static trellis.nmt.shape.Activation.SWIGLU;
import static trellis.nmt.shape.Activation.SWISH;
import static trellis.nmt.shape.NormSpec.Kind.LAYER;
import static trellis.nmt.shape.NormSpec.Kind.RMS;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import trellis.engine.HostTensor;
import trellis.engine.Parameter;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSettings.Switches;

/** A small model under some switches, as pytorch_fixture.py also builds it. */
record SwitchCase(String name, boolean templates, boolean preNorm, Switches switches) {
  static final int SYMBOLS = 64;

  static final List<SwitchCase> ALL =
      List.of(
          of("plain", new Switches(RELU, LAYER, SINUSOIDAL, false, 0, 2, 2)),
          new SwitchCase("templates", true, false, Switches.DEFAULT),
          new SwitchCase("pre-norm", false, true, Switches.DEFAULT),
          of("gelu", new Switches(GELU, LAYER, SINUSOIDAL, false, 0, 0, 0)),
          of("swish", new Switches(SWISH, LAYER, SINUSOIDAL, false, 0, 0, 0)),
          of("swiglu", new Switches(SWIGLU, LAYER, SINUSOIDAL, false, 0, 0, 0)),
          of("rms", new Switches(RELU, RMS, SINUSOIDAL, false, 0, 0, 0)),
          new SwitchCase(
              "learned", true, false, new Switches(RELU, LAYER, LEARNED, false, 0, 0, 0)),
          of("rope", new Switches(RELU, LAYER, ROPE, false, 0, 0, 0)),
          of("qk-norm", new Switches(RELU, LAYER, SINUSOIDAL, true, 0, 0, 0)),
          of("kv-heads", new Switches(RELU, LAYER, SINUSOIDAL, false, 1, 0, 0)),
          of("depths", new Switches(RELU, LAYER, SINUSOIDAL, false, 0, 2, 0)),
          new SwitchCase(
              "copy-relu",
              true,
              false,
              Switches.DEFAULT.withPointer(/* copies= */ true, /* withTrails= */ true)),
          // A smooth activation, since bf16 flips one of these weights' ReLUs.
          new SwitchCase(
              "copy",
              true,
              false,
              new Switches(SWISH, LAYER, SINUSOIDAL, false, 2, 0, 0, true, false)),
          new SwitchCase(
              "trails",
              true,
              false,
              new Switches(SWISH, LAYER, SINUSOIDAL, false, 0, 0, 0, true, true)),
          new SwitchCase("all", true, true, new Switches(SWIGLU, RMS, ROPE, true, 2, 0, 2)));

  private static SwitchCase of(String name, Switches switches) {
    return new SwitchCase(name, false, false, switches);
  }

  /** A model that has no weights yet. */
  Transformer create(Device device) {
    var shape = new ModelSettings(1, 64, 48, 4, 0, preNorm, switches).shape();
    return new Transformer(device, shape, SYMBOLS, templates);
  }

  /** Exact in F32, with no bias at 0 and no gain at 1. */
  static Map<String, HostTensor> weightsOf(Transformer model) {
    Map<String, HostTensor> weights = new HashMap<>();
    for (Parameter p : model.parameters().all()) {
      CRC32 hash = new CRC32();
      hash.update(p.name().getBytes(StandardCharsets.UTF_8));
      int state = (int) hash.getValue();
      int centre = p.rows() == 1 && p.name().endsWith("weight") ? 1 : 0;
      float[] values = new float[p.rows() * p.columns()];
      for (int i = 0; i < values.length; i++) {
        state = state * 1_664_525 + 1_013_904_223;
        values[i] = centre + ((state >>> 16) - 32_768) * 0x1p-17f;
      }
      weights.put(p.name(), new HostTensor(p.rows(), p.columns(), values));
    }
    return weights;
  }

  @Override
  public String toString() {
    return name;
  }
}
