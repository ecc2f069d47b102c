package trellis.bench.attention;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import trellis.kernels.cuda.attention.AttentionVariant;

/** The functions and shapes at which the built-in kernels are compared with PyTorch's. */
public final class PeerSuite {
  private static final List<String> HEADS_OF_128 =
      List.of("8x2048x8x128", "8x2048x8x128+causal", "2x8192x16:4x128+causal", "1x16384x16x128");

  private static final List<String> HEADS_OF_64 =
      List.of("64x128x8x64", "32x512x8x64", "8x1024x9:3x64+causal", "8x2048x32:8x64+causal");

  /** Each has 256 MB of cache. */
  private static final List<String> DECODING =
      List.of(
          "16x4096x32:8x128+decode",
          "16x4096x32:8x128+decode=4",
          "32x4096x32:8x128+decode+fp8",
          "1x65536x32:8x128+decode",
          "32x4096x32:8x64+decode",
          "1x131072x32:8x64+decode");

  private static final List<String> WITH_HOOKS =
      List.of("4x4096x16x64+causal", "2x8192x16x128+causal");

  private PeerSuite() {}

  public static List<Task> tasks() {
    return List.of(
        task(
            "standard",
            Map.of(),
            Stream.of(HEADS_OF_128, HEADS_OF_64, DECODING).flatMap(List::stream).toList()),
        task("hopper-fused", Map.of(), HEADS_OF_128),
        task("documents", Map.of(), WITH_HOOKS),
        task("sliding-window", Map.of("WINDOW", 1024), WITH_HOOKS),
        task("alibi", Map.of(), WITH_HOOKS));
  }

  private static Task task(String variant, Map<String, Integer> settings, List<String> shapes) {
    return new Task(
        new Entry(AttentionVariant.named(variant).orElseThrow(), settings),
        shapes.stream().map(Shape::parse).toList());
  }
}
