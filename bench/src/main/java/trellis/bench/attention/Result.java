package trellis.bench.attention;

import static trellis.bench.Table.rounded;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.JsonLines;
import trellis.bench.Table;
import trellis.bench.checks.Timing;
import trellis.bench.kernels.Workload.Cost;
import trellis.kernels.DataType;
import trellis.text.InputException;

/**
 * One variant's times at one shape.
 *
 * @param function what it computes, as {@link Entry#function} names it
 * @param peer whether it is one of PyTorch's kernels
 * @param both forward and backward, unless it has no backward pass. Its kernels are the backward
 *     ones
 * @param error relative to f64, if the lab checked it
 * @param tolerance the error that it asked to be allowed, or 0
 * @param visibleShare how many of the scores its hooks leave, and so count as arithmetic
 */
public record Result(
    String variant,
    String function,
    boolean peer,
    Shape shape,
    DataType precision,
    String device,
    boolean simulated,
    Timing forward,
    @Nullable Timing both,
    @Nullable Double error,
    double tolerance,
    double visibleShare) {
  static final String STANDARD = "standard";
  private static final String OP = "attention";

  /** {@code bench kernels} has these at the same shapes, but they are other work. */
  private static final Pattern OTHER_WORK =
      Pattern.compile("attention/(causal|ragged|cross|search-cross|step)");

  @Nullable Timing timing(boolean bothPasses) {
    return bothPasses ? both : forward;
  }

  @Nullable Double microseconds(boolean bothPasses) {
    Timing timing = timing(bothPasses);
    return timing == null ? null : Double.valueOf(timing.median());
  }

  Cost cost(boolean bothPasses) {
    return shape.cost(precision, bothPasses, visibleShare);
  }

  /** The bytes that its forward pass must move, in each second. */
  long gigabytesPerSecond() {
    return Math.round(cost(false).bytes() / Math.max(1e-3, forward.median()) / 1e3);
  }

  double teraflops(boolean bothPasses, Timing timing) {
    return rounded(cost(bothPasses).flops() / Math.max(1e-3, timing.median()) / 1e6, 3);
  }

  /** With the keys that {@link #read} takes. */
  SequencedMap<String, Object> toJson() {
    SequencedMap<String, Object> row = Table.row("op", OP + "/" + variant, "shape", shape.sizes());
    HeadShape heads = shape.heads();
    Features features = shape.features();
    putUnless(heads.count(), "key_heads", heads.ofKeys(), row);
    putUnless(heads.size(), "value_size", heads.valueSize(), row);
    putUnless(shape.length(), "shortest", shape.shortest(), row);
    putUnless(0, "queries", features.queries(), row);
    putUnless(0, "blocks", features.blocks(), row);
    putUnless("", "storage", features.fp8() ? "fp8" : "", row);
    putUnless(STANDARD, "function", function, row);
    putUnless(false, "peer", peer, row);
    if (features.decodes()) {
      row.put("forward_gb_per_s", gigabytesPerSecond());
    }
    for (boolean bothPasses : new boolean[] {false, true}) {
      String pass = bothPasses ? "both" : "forward";
      Timing timing = timing(bothPasses);
      if (timing != null) {
        row.put(pass + "_us", timing.median());
        row.put(pass + "_spread_us", timing.spread());
        row.put(pass + "_tflops", teraflops(bothPasses, timing));
        row.put(
            bothPasses ? "backward_kernels" : "forward_kernels",
            timing.kernels().stream().map(Timing::columns).toList());
      }
    }
    if (error != null) {
      row.put("relative_error", error);
    }
    row.putAll(
        Table.row(
            "tolerance",
            tolerance,
            "visible_share",
            visibleShare,
            "causal",
            shape.causal(),
            "precision",
            precision.name().toLowerCase(Locale.ROOT),
            "device",
            device,
            "simulated",
            simulated));
    return row;
  }

  private static void putUnless(Object usual, String key, Object value, Map<String, Object> row) {
    if (!value.equals(usual)) {
      row.put(key, value);
    }
  }

  /**
   * Reads the times of attention among a peer's JSON lines or the lab's own. Each variant's name
   * gains the file's.
   */
  public static List<Result> read(Path file) {
    List<Result> results = new ArrayList<>();
    JsonLines.read(
        file, row -> parse(row, " (" + file.getFileName() + ")").ifPresent(results::add));
    if (results.isEmpty()) {
      throw new InputException(file + " has no times of attention");
    }
    return results;
  }

  /** A line's times, if it has any of attention. {@code suffix} follows the variant's name. */
  static Optional<Result> parse(JsonNode row, String suffix) {
    String op = row.path("op").asText();
    if (!(op.equals(OP) || op.startsWith(OP + "/"))
        || OTHER_WORK.matcher(op).matches()
        || row.has("error")) {
      return Optional.empty();
    }
    JsonNode sizes = row.path("shape");
    if (!sizes.isArray()
        || sizes.size() != 4
        || !IntStream.range(0, 4).allMatch(i -> sizes.get(i).isInt())) {
      throw new InputException(
          "\"shape\" must be four integers: sentences, length, heads and head size");
    }
    double share = row.path("visible_share").asDouble(1);
    return Optional.of(
        new Result(
            (op.equals(OP) ? STANDARD : op.substring(OP.length() + 1)) + suffix,
            row.path("function").asText(STANDARD),
            row.path("peer").asBoolean(),
            shape(row, sizes),
            row.path("precision").asText().equals("f32") ? DataType.F32 : DataType.BF16,
            row.path("device").asText(),
            row.path("simulated").asBoolean(),
            timing(row, "forward"),
            row.hasNonNull("both_us") ? timing(row, "both") : null,
            row.hasNonNull("relative_error")
                ? Double.valueOf(row.path("relative_error").doubleValue())
                : null,
            row.path("tolerance").doubleValue(),
            share > 0 && share <= 1 ? share : 1));
  }

  private static Shape shape(JsonNode row, JsonNode sizes) {
    int length = sizes.get(1).intValue();
    int heads = sizes.get(2).intValue();
    int size = sizes.get(3).intValue();
    return new Shape(
        sizes.get(0).intValue(),
        row.path("shortest").asInt(length),
        length,
        new HeadShape(
            heads, row.path("key_heads").asInt(heads), size, row.path("value_size").asInt(size)),
        row.path("causal").asBoolean(),
        new Features(
            row.path("queries").asInt(),
            row.path("storage").asText().equals("fp8"),
            row.path("blocks").asInt()));
  }

  private static Timing timing(JsonNode row, String pass) {
    double time = row.path(pass + "_us").doubleValue();
    if (!(time >= 1e-3 && time <= 1e12)) {
      throw new InputException("\"" + pass + "_us\" must be a positive number of microseconds");
    }
    return new Timing(time, row.path(pass + "_spread_us").doubleValue(), List.of());
  }
}
