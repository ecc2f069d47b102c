package trellis.bench.attention;

import java.util.Set;
import java.util.TreeSet;
import java.util.random.RandomGenerator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Judge;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.AttentionHooks;
import trellis.kernels.cuda.attention.AttentionVariant;

/** An entry that is ready for heads of one size, with what it must agree with. */
final class Candidate {
  /** An integer in code that could be a length. */
  private static final Pattern NUMBER = Pattern.compile("(?<![\\w.])[1-9]\\d{0,5}(?![\\w.])");

  final Entry entry;
  final int headSize;
  final Attention attention;

  /** The built-in kernels with the entry's hooks: the yardstick for error, and the fast ones. */
  final Attention unfused, fused;

  final @Nullable AttentionHooks hooks;
  final Judge judge;
  private final CudaDevice device;

  /** The yardstick's worst errors so far, which stand in for it where it would be too slow. */
  private Deviation usual = Deviation.NONE;

  Candidate(CudaDevice device, Entry entry, int headSize) {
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
    attention = entry.variant().on(device, headSize, entry.settings());
    unfused = variant.unfused(device);
    fused = variant.fused(device);
    hooks = variant.hooks();
    double rounding = device.precision() == DataType.BF16 ? 0x1p-9 : 0x1p-22;
    judge = new Judge("unfused attention", rounding, variant.contents().tolerance());
  }

  /** What it may divide a sequence by: its tile, its settings and the integers in its code. */
  Set<Integer> sizes() {
    Set<Integer> sizes = new TreeSet<>(entry.settings().values());
    sizes.add(attention.tile());
    String code = entry.variant().code();
    NUMBER
        .matcher(code == null ? "" : KernelSource.withoutComments(code))
        .results()
        .forEach(number -> sizes.add(Integer.parseInt(number.group())));
    sizes.removeIf(size -> size < 3);
    return sizes;
  }

  /** Whether its own code has a part in a mode. Otherwise only the built-in kernels would run. */
  boolean takesPartIn(Mode mode) {
    return switch (mode) {
      case STEP -> hooks != null || entry.hasStep();
      case CROSS_STEP -> entry.variant().hasOwnDefinition();
      case PLAIN, CAUSAL, CROSS -> true;
    };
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

  /** Random parameters, since zeros would hide a wrong index, and in training a random key. */
  Extras extras(int heads, boolean training, Staging staging, RandomGenerator random) {
    int count = attention.needs().parameters();
    Matrix parameters =
        count == 0 ? null : staging.put(DataType.F32, Staging.normal(random, heads, count));
    Matrix key = training ? staging.ints(random.nextInt(), random.nextInt()) : null;
    return new Extras(parameters, key, 0);
  }

  Oracle oracle(boolean causal, @Nullable Extras extras) {
    return new Oracle(
        hooks == null ? Definition.STANDARD : new HookProbe(device, hooks, headSize, extras),
        causal);
  }

  double visibleShare(Shape shape, boolean causal, @Nullable Extras extras) {
    return hooks == null
        ? 1
        : new HookProbe(device, hooks, headSize, extras)
            .visibleShare(shape.length(), shape.heads(), causal);
  }
}
