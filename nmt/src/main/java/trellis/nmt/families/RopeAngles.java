package trellis.nmt.families;

import java.util.List;
import java.util.Map;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;

/** Reads RoPE's base and its scaling, in the forms of Transformers 4 and 5. */
final class RopeAngles {
  private RopeAngles() {}

  /** Those of a model whose layers all turn alike. */
  static List<Double> of(Config config, int headSize) {
    Config rope = config.child(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
    return of(
        rope.over(Map.of("rope_theta", config.number("rope_theta", 10_000))), config, headSize);
  }

  /** Of RoPE's own settings, within a model's. */
  static List<Double> of(Config rope, Config model, int headSize) {
    model.requireIfGiven("rope_interleaved", false);
    model.requireIfGiven("partial_rotary_factor", 1);
    rope.requireIfGiven("partial_rotary_factor", 1);
    if (!Attention.isHeadSize(headSize)) {
      return List.of(); // The head's size is refused by its own name.
    }
    double base = rope.positive("rope_theta");
    String type = rope.text("rope_type", rope.text("type", "default"));
    if (type.equals("dynamic") && rope.has("alpha")) {
      return Rotary.frequencies(
          headSize, base * Math.pow(rope.positive("alpha"), headSize / (headSize - 2.0)));
    }
    List<Double> usual = Rotary.frequencies(headSize, base);
    return switch (type) {
      case "default" -> usual;
      case "linear" -> usual.stream().map(angle -> angle / rope.positive("factor")).toList();
      case "llama3" -> usual.stream().map(angle -> stretched(angle, rope)).toList();
      default ->
          throw rope.unsupported(
              "its rope_type is '%s', and Trellis has only default, linear, llama3, and dynamic with an alpha"
                  .formatted(type));
    };
  }

  /** Llama 3 slows the angles that turn only a few times within its first context. */
  private static double stretched(double angle, Config rope) {
    double turns = rope.positive("original_max_position_embeddings") * angle / (2 * Math.PI);
    double low = rope.positive("low_freq_factor");
    double high = rope.positive("high_freq_factor");
    double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    return angle * (kept + (1 - kept) / rope.positive("factor"));
  }
}
