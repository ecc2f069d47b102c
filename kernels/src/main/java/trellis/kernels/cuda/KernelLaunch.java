package trellis.kernels.cuda;

/** One launch that some work would make, as {@link CudaDevice#launchesOf} lists them. */
public record KernelLaunch(KernelSource source, String function, Grid grid) {}
