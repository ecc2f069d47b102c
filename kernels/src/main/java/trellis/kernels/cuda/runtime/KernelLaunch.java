package trellis.kernels.cuda.runtime;

import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.KernelSource;

/** One launch that some work would make, as {@code CudaContext.launchesOf} lists them. */
public record KernelLaunch(KernelSource source, String function, Grid grid) {}
