package trellis.kernels.cuda.runtime;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/**
 * A kernel from a user's source. The driver reads as many arguments as the kernel has parameters,
 * whatever their types, so they are first compared with its declaration, where that is plain.
 */
public final class UserKernel implements Kernel {
  private static final String PARAMETER = "\\s*(?:const\\s+)?(\\w+(?:<\\w+>|(?=\\s)))\\s*\\w+\\s*";

  /** A missing argument of a kernel whose declaration is not plain is zeros, up to this many. */
  private static final int PADDED_ARGUMENTS = 32;

  private final CudaContext device;
  private final Kernel inner;
  private final String function;
  private final @Nullable List<String> types;

  public UserKernel(CudaContext device, Kernel inner, KernelSource source, String function) {
    this.device = device;
    this.inner = inner;
    this.function = function;
    types = parameterTypes(KernelSource.withoutComments(source.text()), function);
  }

  private static @Nullable List<String> parameterTypes(String code, String function) {
    List<MatchResult> found =
        Pattern.compile("\\b" + Pattern.quote(function) + "\\s*\\(([^()]*)\\)\\s*\\{")
            .matcher(code)
            .results()
            .toList();
    if (found.size() != 1) {
      return null;
    }
    List<String> types = new ArrayList<>();
    for (String parameter : found.getFirst().group(1).split(",", -1)) {
      Matcher plain = Pattern.compile(PARAMETER).matcher(parameter);
      if (!plain.matches()) {
        return null;
      }
      types.add(plain.group(1));
    }
    return types;
  }

  @Override
  public void launch(Grid grid, @Nullable Object... arguments) {
    if (types != null) {
      requireMatch(types, arguments);
    }
    int count = types != null ? arguments.length : Math.max(arguments.length, PADDED_ARGUMENTS);
    synchronized (device) {
      inner.launch(grid, Arrays.copyOf(arguments, count));
      for (Object argument : arguments) {
        if (argument instanceof Matrix matrix) {
          device.internals().dispatcher().indices().changedByKernel(matrix);
        }
      }
    }
  }

  private void requireMatch(List<String> declared, @Nullable Object[] arguments) {
    if (declared.size() != arguments.length) {
      throw new IllegalArgumentException(
          function + " takes " + declared.size() + " arguments, not " + arguments.length);
    }
    for (int i = 0; i < arguments.length; i++) {
      Object argument = arguments[i];
      if (argument != null && !suits(declared.get(i), argument)) {
        throw new IllegalArgumentException(
            "argument "
                + (i + 1)
                + " of "
                + function
                + " must be "
                + declared.get(i)
                + ", but is "
                + (argument instanceof Matrix ? argument : argument.getClass().getSimpleName()));
      }
    }
  }

  private boolean suits(String type, Object argument) {
    DataType elements = argument instanceof Matrix matrix ? matrix.type() : null;
    return switch (type) {
      case "int" -> argument instanceof Integer || argument instanceof Boolean;
      case "float" -> argument instanceof Float;
      case "int64_t" -> argument instanceof Long;
      case "Matrix<real>" -> elements == device.precision();
      case "Matrix<float>" -> elements == DataType.F32;
      case "Matrix<bf16>" -> elements == DataType.BF16;
      case "Matrix<int>" -> elements == DataType.I32;
      default -> true;
    };
  }
}
