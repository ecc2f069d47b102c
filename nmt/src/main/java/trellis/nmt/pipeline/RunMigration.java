package trellis.nmt.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.runs.Checksums;

/** Brings the settings that an earlier release stored up to date, as a run opens. */
final class RunMigration {
  /**
   * The first text of the example {@code starter}. Today's adds grouped heads, and nothing else.
   */
  private static final String FIRST_STARTER =
      "512cd2fcdc0b49b6a00722578d4ae888b7fa567850b96141f271157aecb2e024";

  private RunMigration() {}

  static void apply(JsonNode settings) {
    // A run keeps its attention's code, and only today's examples resume without being named again.
    if (settings.at("/recipe/attention/variant") instanceof ObjectNode variant
        && variant.path("name").asText().equals("starter")
        && Checksums.of(variant.path("code").asText().getBytes(UTF_8)).equals(FIRST_STARTER)) {
      variant.put("code", AttentionVariant.named("starter").orElseThrow().code());
    }
  }
}
