package trellis.kernels.cuda.runtime;

import static jcuda.driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import jcuda.CudaException;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.JCudaDriver;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;

/** The modules that a device has loaded, and their kernels. */
public final class Programs implements AutoCloseable {
  private record Name(KernelSource source, String function) {}

  private final Gpu gpu;
  private final CudaMemory memory;
  private final Streams streams;
  private final Launcher launcher;
  private final KernelCompiler compiler;
  private final Map<KernelSource, CUmodule> modules = new LinkedHashMap<>();
  private final Map<Name, Kernel> kernels = new HashMap<>();
  private @Nullable List<KernelLaunch> observed;
  private @Nullable Set<KernelSource> wanted;

  public Programs(
      Gpu gpu, CudaMemory memory, Streams streams, Launcher launcher, KernelCompiler compiler) {
    this.gpu = gpu;
    this.memory = memory;
    this.streams = streams;
    this.launcher = launcher;
    this.compiler = compiler;
  }

  public Kernel kernel(KernelSource source, String function) {
    if (wanted != null && launcher.isRehearsing()) {
      wanted.add(source);
      return (grid, arguments) -> {
        if (!launcher.isRehearsing()) { // A caller may have kept it, or need a table now.
          kernel(source, function).launch(grid, arguments);
        }
      };
    }
    return kernels.computeIfAbsent(new Name(source, function), Function::new);
  }

  /** Compiles what some work would load into the cache, on every core. It launches nothing. */
  public void compileFor(Runnable work) {
    Set<KernelSource> found = new LinkedHashSet<>();
    wanted = found;
    try {
      launcher.rehearse(work);
    } finally {
      wanted = null;
    }
    found.removeAll(modules.keySet());
    found.parallelStream()
        .forEach(
            source -> {
              try {
                compiler.image(source);
              } catch (KernelCompiler.Failure reportedWhenLoaded) {
                // Only the candidate that needs it is dropped.
              }
            });
  }

  public Set<KernelSource> sources() {
    return Set.copyOf(modules.keySet());
  }

  public List<KernelLaunch> launchesOf(Runnable work) {
    List<KernelLaunch> found = new ArrayList<>();
    observed = found;
    try {
      launcher.rehearse(work);
    } finally {
      observed = null;
    }
    return found;
  }

  private CUmodule load(KernelSource source) {
    CUmodule module = new CUmodule();
    JCudaDriver.cuModuleLoadData(module, compiler.image(source));
    return module;
  }

  @Override
  public void close() {
    modules.values().forEach(JCudaDriver::cuModuleUnload);
  }

  private final class Function implements Kernel {
    private final String name;
    private final KernelSource source;
    private final CUfunction function = new CUfunction();
    private int sharedLimit;

    Function(Name which) {
      name = which.function();
      source = which.source();
      gpu.bind();
      CUmodule module = modules.computeIfAbsent(which.source(), Programs.this::load);
      try {
        JCudaDriver.cuModuleGetFunction(function, module, name);
      } catch (CudaException e) {
        throw new IllegalArgumentException(
            which.source().name() + " has no extern \"C\" kernel named " + name, e);
      }
    }

    @Override
    public void launch(Grid grid, @Nullable Object... arguments) {
      if (grid.blocksX() == 0 || grid.blocksY() == 0) {
        return;
      }
      if (observed != null) {
        observed.add(new KernelLaunch(source, name, grid));
      }
      gpu.bind();
      try (Arena arena = Arena.ofConfined()) {
        KernelArguments packed = new KernelArguments(gpu.driver(), memory, arena, arguments);
        launcher.submit(name, packed.operandBytes(), 0, () -> issue(grid, packed));
      }
    }

    private void issue(Grid grid, KernelArguments arguments) {
      if (grid.sharedBytes() > sharedLimit) {
        JCudaDriver.cuFuncSetAttribute(
            function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, grid.sharedBytes());
        sharedLimit = grid.sharedBytes();
      }
      if (source.awaitsInputs() && launcher.launchesEarly()) {
        int[] sizes = {grid.blocksX(), grid.blocksY(), 1, grid.threads(), 1, 1, grid.sharedBytes()};
        gpu.driver()
            .launchEarly(
                Addresses.of(function),
                sizes,
                Addresses.of(streams.current()),
                arguments.pointers());
      } else {
        JCudaDriver.cuLaunchKernel(
            function,
            grid.blocksX(),
            grid.blocksY(),
            1,
            grid.threads(),
            1,
            1,
            grid.sharedBytes(),
            streams.current(),
            Addresses.pointer(arguments.pointers().address()),
            null);
      }
    }
  }
}
