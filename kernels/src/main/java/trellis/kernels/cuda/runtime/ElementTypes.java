package trellis.kernels.cuda.runtime;

import trellis.kernels.Matrix;
import trellis.kernels.cuda.KernelSource;

/** The C++ types of matrices' elements. */
public final class ElementTypes {
  private ElementTypes() {}

  /** A built-in file with {@code T} defined as a matrix's element type. */
  public static KernelSource typed(String file, Matrix x) {
    return KernelSource.builtIn(file).define("ELEMENT", cType(x));
  }

  public static String cType(Matrix x) {
    return switch (x.type()) {
      case BF16 -> "bf16";
      case FP8 -> "e4m3";
      case FP8_WIDE -> "e5m2";
      case F32, I32 -> "float"; // Integers are only cleared and copied, bit for bit.
    };
  }
}
