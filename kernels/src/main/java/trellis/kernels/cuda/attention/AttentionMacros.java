package trellis.kernels.cuda.attention;

import static java.util.stream.Collectors.joining;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import trellis.kernels.Attention.Extras;
import trellis.kernels.Attention.Layout;
import trellis.kernels.Attention.Operands;
import trellis.kernels.Attention.Step;
import trellis.kernels.DataType;
import trellis.kernels.Scoring;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.runtime.CudaMemory;

/**
 * What a pass's kernels are compiled for. Plain attention defines only the sizes of its heads, and
 * so pays for none of the rest.
 */
record AttentionMacros(Map<String, Object> values) {
  private static final Map<Scoring.Buckets, String> BUCKET_LISTS = new ConcurrentHashMap<>();

  static AttentionMacros of(Layout layout, Operands in) {
    Map<String, Object> values = common(in, layout.heads(), layout.scoring());
    if (layout.isShifted()) {
      values.put("ATTENTION_SHIFTED", 1);
    }
    VisibleBlocks blocks = Extras.orNone(layout.extras()).blocks();
    if (blocks != null) {
      values.put("ATTENTION_LISTS", blocks.count());
      values.put("ATTENTION_LIST_LENGTH", blocks.length());
      values.put("ATTENTION_BLOCK_SIZE", blocks.size());
    }
    return new AttentionMacros(values);
  }

  static AttentionMacros of(Step op) {
    Map<String, Object> values = common(op.in(), op.heads(), op.scoring());
    if (op.cache().pages() != null) {
      values.put("ATTENTION_PAGED", 1);
      values.put("ATTENTION_STORED", storedType(op.cache().keys().type()));
    }
    return new AttentionMacros(values);
  }

  /** For kernels that read no values, and no scores. */
  static AttentionMacros ofHeads(int headSize) {
    return new AttentionMacros(Map.of("HEAD_SIZE", headSize, "HEADS_PER_KEY", 1));
  }

  static String storedType(DataType type) {
    return type == DataType.FP8 ? "cached_fp8" : type == DataType.BF16 ? "bf16" : "float";
  }

  private static Map<String, Object> common(Operands in, int heads, Scoring scoring) {
    CudaMemory.requireVectors(in.q(), in.k(), in.v());
    int headSize = in.q().columns() / heads;
    Map<String, Object> values = new TreeMap<>();
    values.put("HEAD_SIZE", headSize);
    values.put("HEADS_PER_KEY", in.headsPerKey());
    if (in.v().columns() != in.k().columns()) {
      values.put("VALUE_SIZE", in.outputWidth() / heads);
    }
    if (scoring.scaleFor(headSize) != Scoring.PLAIN.scaleFor(headSize)) {
      values.put("ATTENTION_SCALE", scoring.scale() + "f");
    }
    if (scoring.window() > 0) {
      values.put("ATTENTION_WINDOW", scoring.window());
    }
    if (scoring.softCap() > 0) {
      values.put("ATTENTION_SOFT_CAP", scoring.softCap() + "f");
    }
    Scoring.Buckets buckets = scoring.buckets();
    if (buckets != null) {
      values.put("ATTENTION_MAX_DISTANCE", buckets.maxDistance());
      values.put("ATTENTION_BUCKETS", BUCKET_LISTS.computeIfAbsent(buckets, AttentionMacros::list));
    }
    return values;
  }

  private static String list(Scoring.Buckets buckets) {
    return IntStream.rangeClosed(-buckets.maxDistance(), buckets.maxDistance())
        .mapToObj(ahead -> Integer.toString(buckets.of(ahead)))
        .collect(joining(","));
  }

  KernelSource applyTo(KernelSource source) {
    Map<String, String> defines = new TreeMap<>(source.defines());
    values.forEach((macro, value) -> defines.put(macro, value.toString()));
    return new KernelSource(
        source.name(), source.text(), defines, source.headers(), source.awaitsInputs());
  }

  /** What sets a pass apart from plain attention, for the name of a tuner's problem. */
  String particulars() {
    return values.entrySet().stream()
        .filter(macro -> !macro.getKey().matches("HEAD.*|ATTENTION_BUCKETS"))
        .map(macro -> ", " + macro.getKey().replace("ATTENTION_", "") + "=" + macro.getValue())
        .collect(joining());
  }
}
