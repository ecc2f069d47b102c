package trellis.bench.checks;

import static trellis.bench.Table.rounded;

import java.util.List;
import java.util.SequencedMap;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import trellis.bench.Table;
import trellis.bench.kernels.Rotation;
import trellis.bench.kernels.Scale;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.KernelLaunch;
import trellis.kernels.cuda.runtime.KernelUsage;

/** A median and an interquartile range, in microseconds, and what some of the kernels take. */
public record Timing(double median, double spread, List<KernelUsage> kernels) {
  private static final int SAMPLES = 9;
  private static final int FEWEST_SAMPLES = 3;
  private static final long NANOS_A_SERIES = 200_000_000;

  /** Times a series that has already run once. On the simulator, one sample will do. */
  public static Timing of(CudaDevice device, Rotation.Series series, List<KernelLaunch> launches) {
    DescriptiveStatistics times = new DescriptiveStatistics();
    long start = System.nanoTime();
    do {
      times.addValue(series.microseconds(false));
    } while (Scale.of(device) == Scale.GPU
        && times.getN() < (System.nanoTime() - start < NANOS_A_SERIES ? SAMPLES : FEWEST_SAMPLES));
    return new Timing(
        rounded(times.getPercentile(50), 4),
        rounded(times.getPercentile(75) - times.getPercentile(25), 2),
        launches.stream().map(launch -> KernelUsage.of(device, launch)).distinct().toList());
  }

  /** A kernel's resources as a table's columns. */
  public static SequencedMap<String, Object> columns(KernelUsage usage) {
    return Table.row(
        "kernel",
        usage.function(),
        "registers",
        usage.registers(),
        "spill_bytes",
        usage.spillBytes(),
        "shared_bytes",
        usage.sharedBytes(),
        "occupancy_percent",
        usage.occupancy());
  }
}
