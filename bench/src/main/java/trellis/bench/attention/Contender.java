package trellis.bench.attention;

import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Edges;
import trellis.bench.checks.Judge;
import trellis.bench.checks.Rejection;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.VisibleBlocks;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionHooks;
import trellis.kernels.cuda.attention.AttentionVariant;

/** An entry that is ready for heads of one size, with what it must agree with. */
final class Contender {
  final Entry entry;
  final int headSize;
  final Attention attention;

  /** The built-in kernels with the entry's hooks: the yardstick for error, and the fast ones. */
  final Attention unfused, fused;

  final @Nullable AttentionHooks hooks;
  final Judge judge;
  private final CudaDevice device;
  private final double scale;

  /** The yardstick's worst errors so far, which stand in for it where it would be too slow. */
  private Deviation usual = Deviation.NONE;

  Contender(CudaDevice device, Entry entry, int headSize) {
    this(device, entry, headSize, 0);
  }

  /** {@code scale} is the factor of the dot products, or 0 for the usual one. */
  Contender(CudaDevice device, Entry entry, int headSize, float scale) {
    this.scale = scale == 0 ? 1 / Math.sqrt(headSize) : scale;
    UnaryOperator<Attention> scaled =
        plain -> scale == 0 ? plain : new Amended(plain, same -> same, old -> old.withScale(scale));
    this.device = device;
    this.entry = entry;
    this.headSize = headSize;
    AttentionVariant variant = entry.variant().with(entry.settings());
    variant
        .contents()
        .ignoredHook()
        .ifPresent(
            why -> {
              throw new Rejection(why);
            });
    attention = scaled.apply(entry.variant().on(device, headSize, entry.settings()));
    unfused = scaled.apply(variant.unfused(device));
    fused = scaled.apply(variant.fused(device));
    hooks = variant.hooks();
    double rounding = device.precision() == DataType.BF16 ? 0x1p-9 : 0x1p-22;
    judge = new Judge("unfused attention", rounding, variant.contents().tolerance());
  }

  /** What it may divide a sequence by: its tile, its settings and the integers in its code. */
  Set<Integer> sizes() {
    Set<Integer> sizes = new TreeSet<>(entry.settings().values());
    sizes.add(attention.tile());
    String code = entry.variant().code();
    sizes.addAll(Edges.sizesIn(code == null ? "" : code));
    return sizes;
  }

  /** Whether its own code has a part in a mode. Otherwise only the built-in kernels would run. */
  boolean takesPartIn(Mode mode) {
    if (readsData()) {
      return mode == Mode.PLAIN || mode == Mode.CAUSAL;
    }
    return switch (mode) {
      case STEP, DECODE -> hooks != null || entry.hasStep();
      case CROSS_STEP -> entry.variant().hasOwnDefinition();
      case PLAIN, CAUSAL, CROSS -> true;
    };
  }

  /** Tokens have data only in self-attention over whole sequences. */
  boolean readsData() {
    return attention.needs().data() > 0;
  }

  /** Whether its own code has a part in the gradients. */
  boolean takesPartInGradients() {
    return hooks != null || entry.hasBackward();
  }

  void noteYardstick(Deviation found) {
    usual = usual.worse(found);
  }

  /** The errors to expect of the yardstick at some length. Sums in f32 lose accuracy with it. */
  Deviation yardstickAt(int length) {
    double growth = device.precision() == DataType.F32 ? 1 + Math.sqrt(length / 256.0) : 1;
    return usual.times(1.5 * growth);
  }

  Oracle oracle(boolean causal, @Nullable Extras extras) {
    return new Oracle(
        hooks == null ? Definition.STANDARD : new HookProbe(device, hooks, headSize, extras),
        causal,
        scale,
        listsIn(extras));
  }

  private @Nullable BlockLists listsIn(@Nullable Extras extras) {
    VisibleBlocks blocks = Extras.orNone(extras).blocks();
    return blocks == null ? null : new BlockLists(device, blocks);
  }

  /** The share of a shape's scores that hooks and lists of blocks leave, by its first sentence. */
  double visibleShare(Shape shape, Extras extras) {
    BlockLists lists = listsIn(extras);
    double share = lists == null ? 1 : lists.visibleShare(shape.length(), shape.causal());
    return hooks == null
        ? share
        : share * new HookProbe(device, hooks, headSize, extras).visibleShare(shape);
  }
}
