package trellis.kernels.cuda;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaAttention.Method;

/**
 * A way to compute attention: a built-in kernel, a user's own, or code that changes or hides scores
 * in the built-in ones. Nothing here checks that a user's code is right; the attention lab does.
 *
 * @param name a built-in one's, or the file's that compiler messages use
 * @param code CUDA C++, unless this is a built-in kernel
 */
public record AttentionVariant(String name, @Nullable String code) {
  /** The built-in kernels, chosen by shape. */
  public static final AttentionVariant STANDARD = new AttentionVariant("standard", null);

  /** The built-in kernels, from plain to fast. */
  public static final List<String> LADDER = List.of("unfused", "tiled", "tensor-core", "short");

  /** The code that comes with Trellis. */
  public static final List<String> EXAMPLES = List.of("starter", "sliding-window", "alibi");

  /** What a variant's code does. */
  public enum Kind {
    BUILT_IN,
    /** Defines {@code forward}, and perhaps {@code backward}: standard attention, another way. */
    KERNEL,
    /** Defines {@code score}, {@code visible} or both, and so another function. */
    SCORES,
    /** Defines none of those. */
    UNKNOWN
  }

  public static Optional<AttentionVariant> named(String name) {
    if (name.equals(STANDARD.name()) || LADDER.contains(name)) {
      return Optional.of(new AttentionVariant(name, null));
    }
    return EXAMPLES.contains(name)
        ? KernelSource.resource("examples/" + name + ".cu")
            .map(code -> new AttentionVariant(name, code))
        : Optional.empty();
  }

  public Kind kind() {
    if (code == null) {
      return Kind.BUILT_IN;
    }
    if (defines("forward")) {
      return Kind.KERNEL;
    }
    return defines("score") || defines("visible") ? Kind.SCORES : Kind.UNKNOWN;
  }

  /** Whether this is exactly what Trellis ships under its name, and so safe to compile. */
  public boolean comesWithTrellis() {
    return named(name).filter(this::equals).isPresent();
  }

  /** Whether the code seems to have a function of some name. If it errs, the compiler will say. */
  public boolean defines(String function) {
    return code != null
        && Pattern.compile("\\w\\s+" + function + "\\s*\\(")
            .matcher(UserKernel.withoutComments(code))
            .find();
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
    if (!(device instanceof CudaDevice gpu)) {
      throw new DeviceException("attention '" + name + "' is CUDA code, which the CPU cannot run");
    }
    return gpu.dispatching(kernels(gpu, headSize, settings));
  }

  private Attention kernels(CudaDevice gpu, int headSize, Map<String, Integer> settings) {
    if (code != null) {
      return kind() == Kind.KERNEL
          ? new CustomAttention(gpu, with(settings), headSize)
          : new CudaAttention(gpu, Method.BY_SHAPE, with(settings), Map.of());
    }
    return switch (name) {
      case "standard" -> new CudaAttention(gpu, Method.BY_SHAPE, null, settings);
      case "unfused" -> unfused(gpu);
      case "tiled" -> new CudaAttention(gpu, Method.TILED, null, settings);
      case "tensor-core" -> new CudaAttention(gpu, Method.TENSOR_CORE, null, settings);
      case "short" -> new CudaAttention(gpu, Method.SHORT, null, settings);
      default -> throw new DeviceException("there is no built-in attention '" + name + "'");
    };
  }

  /** The same function as library products and a softmax. */
  public Attention unfused(CudaDevice device) {
    var fused =
        new CudaAttention(device, Method.BY_SHAPE, kind() == Kind.SCORES ? this : null, Map.of());
    return device.dispatching(new UnfusedAttention(fused));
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

  /** Compiles the hooks of attention_scores.cuh into a built-in source. */
  public KernelSource applyTo(KernelSource source) {
    return source
        .define("HAS_SCORE", defines("score") ? 1 : 0)
        .define("HAS_VISIBLE", defines("visible") ? 1 : 0)
        .header("variant.cuh", header());
  }

  String header() {
    return "#line 1 \"" + name.replaceAll("[\"\\\\\\p{Cntrl}]", "_") + "\"\n" + code + "\n";
  }
}
