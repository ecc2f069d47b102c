package trellis.kernels.cuda.attention;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.attention.CudaAttention.Method;
import trellis.kernels.cuda.runtime.CudaContext;

/**
 * A way to compute attention: a built-in kernel, a user's own, or hooks that change what the
 * built-in ones compute. Nothing here checks that a user's code is right; the attention lab does.
 *
 * @param name a built-in one's, or the file's that compiler messages use
 * @param code CUDA C++, unless this is a built-in kernel
 */
public record AttentionVariant(String name, @Nullable String code) {
  /** The built-in kernels, chosen by shape. */
  public static final AttentionVariant STANDARD = new AttentionVariant("standard", null);

  /** The built-in kernels, from plain to fast. */
  public static final List<String> LADDER =
      List.of("unfused", "tiled", "tensor-core", "short", "hopper", "hopper-fused");

  /** The code that comes with Trellis. */
  public static final List<String> EXAMPLES =
      List.of(
          "starter",
          "sliding-window",
          "alibi",
          "rope",
          "sigmoid",
          "sinks",
          "t5-bias",
          "dropout",
          "wgmma");

  /** Further examples, whose hooks read tokens' data, which only a program can give them. */
  public static final List<String> DATA_EXAMPLES = List.of("documents", "prefix-lm", "forgetting");

  /** What a variant's code does. */
  public enum Kind {
    BUILT_IN,
    /** Defines {@code forward}, and perhaps {@code backward}, {@code step} and hooks. */
    KERNEL,
    /** Defines hooks alone, and so another function. */
    SCORES,
    /** Defines none of those. */
    UNKNOWN
  }

  public static Optional<AttentionVariant> named(String name) {
    if (name.equals(STANDARD.name()) || LADDER.contains(name)) {
      return Optional.of(new AttentionVariant(name, null));
    }
    return EXAMPLES.contains(name) || DATA_EXAMPLES.contains(name)
        ? KernelSource.resource("examples/" + name + ".cu")
            .map(code -> new AttentionVariant(name, code))
        : Optional.empty();
  }

  /** The rungs of the ladder that a device can run. */
  public static List<String> ladderOn(CudaContext device) {
    boolean isBf16 = device.precision() == DataType.BF16;
    return LADDER.subList(0, HopperAttention.runsOn(device) ? LADDER.size() : isBf16 ? 4 : 2);
  }

  /** Whether this has a kernel for heads of some size. */
  public boolean takes(int headSize) {
    if (code == null && name.equals(Method.HOPPER_FUSED.rung())) {
      return headSize == HopperAttention.FUSED_HEAD_SIZE;
    }
    boolean hasHopperTiles = code == null ? name.equals("hopper") : contents().takesMaps();
    return !hasHopperTiles || HopperAttention.takes(headSize);
  }

  /** The macros of a built-in kernel that settings may change. */
  public List<String> tunableMacros() {
    return switch (name) {
      case "tensor-core", "short" ->
          List.of("WARPS", "WARP_ROWS", "STEP", "STAGES", "TEAMS", "BLOCKS");
      case "hopper", "hopper-fused" ->
          Stream.concat(HopperPass.settings().stream(), Stream.of("BLOCKS")).toList();
      default -> List.of();
    };
  }

  public Kind kind() {
    if (code == null) {
      return Kind.BUILT_IN;
    }
    if (contents().isKernel()) {
      return Kind.KERNEL;
    }
    return contents().hooks().isEmpty() ? Kind.UNKNOWN : Kind.SCORES;
  }

  /** Whether this is exactly what Trellis ships under its name, and so safe to compile. */
  public boolean comesWithTrellis() {
    return named(name).filter(this::equals).isPresent();
  }

  /** What the code has. A built-in kernel has nothing. */
  public AttentionCode contents() {
    return new AttentionCode(text());
  }

  String text() {
    return code == null ? "" : code;
  }

  /** Whether the built-in kernels alone would compute something else than this does. */
  public boolean hasOwnDefinition() {
    AttentionCode contents = contents();
    return !contents.hooks().isEmpty() || contents.hasStep() || contents.tolerance() > 0;
  }

  /** The hooks, if there are any. */
  public @Nullable AttentionHooks hooks() {
    AttentionCode contents = contents();
    return contents.hooks().isEmpty()
        ? null
        : new AttentionHooks(contents.hooks(), KernelSource.located(name, contents.definition()));
  }

  /**
   * Prepares the variant for heads of one size.
   *
   * @param settings macros for the code, or in place of a built-in kernel's usual settings
   * @throws DeviceException if the device cannot run it
   * @throws KernelCompiler.Failure now or on first use, if the code does not compile
   */
  public Attention on(Device device, int headSize, Map<String, Integer> settings) {
    if (equals(STANDARD) && settings.isEmpty()) {
      return device.attention();
    }
    if (!(device instanceof CudaContext gpu)) {
      throw new DeviceException("attention '" + name + "' is CUDA code, which the CPU cannot run");
    }
    return DispatchedAttention.on(gpu, kernels(gpu, headSize, settings));
  }

  private Attention kernels(CudaContext gpu, int headSize, Map<String, Integer> settings) {
    if (code != null) {
      AttentionVariant set = with(settings);
      AttentionKernels builtIn = set.hooked(gpu, fused -> fused);
      return kind() == Kind.KERNEL ? new CustomAttention(gpu, set, headSize, builtIn) : builtIn;
    }
    return name.equals("unfused")
        ? unfused(gpu)
        : new CudaAttention(gpu, Method.named(name), null, settings);
  }

  /** The same function as library products and a softmax. */
  public Attention unfused(CudaContext device) {
    return DispatchedAttention.on(device, hooked(device, UnfusedAttention::new));
  }

  /** The same function by the built-in kernels. */
  public Attention fused(CudaContext device) {
    return DispatchedAttention.on(device, hooked(device, fused -> fused));
  }

  /** The same function by one rung of the {@link #LADDER}, whatever the tuner would pick. */
  public Attention onRung(CudaContext device, String rung) {
    return rung.equals("unfused")
        ? unfused(device)
        : DispatchedAttention.on(
            device,
            hooked(
                device,
                fused -> new CudaAttention(device, Method.named(rung), fused.hooks(), Map.of())));
  }

  private AttentionKernels hooked(CudaContext gpu, Function<CudaAttention, AttentionKernels> way) {
    var fused = new CudaAttention(gpu, Method.BY_SHAPE, hooks(), Map.of());
    AttentionKernels kernels = way.apply(fused);
    return fused.hooks() == null ? kernels : new HookedAttention(fused, kernels, contents());
  }

  /** This kernel, asking to be allowed some relative error in place of whatever it asked for. */
  public AttentionVariant withTolerance(double tolerance) {
    String macro = "#define TOLERANCE " + tolerance + "\n#line 1\n";
    return new AttentionVariant(
        name, macro + text().replaceAll("(?m)^#\\h*define\\h+TOLERANCE\\b.*", ""));
  }

  /** This variant with macros defined before its code, whose lines keep their numbers. */
  public AttentionVariant with(Map<String, Integer> settings) {
    if (code == null || settings.isEmpty()) {
      return this;
    }
    StringBuilder macros = new StringBuilder();
    new TreeMap<>(settings)
        .forEach((macro, value) -> macros.append("#define " + macro + " " + value + "\n"));
    return new AttentionVariant(name, macros + "#line 1\n" + code);
  }
}
