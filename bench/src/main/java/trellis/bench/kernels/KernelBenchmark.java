package trellis.bench.kernels;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.EnumMap;
import java.util.Map;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import trellis.bench.DeviceState;
import trellis.bench.kernels.Rotation.Cache;
import trellis.engine.DeviceChoice;
import trellis.kernels.Device;
import trellis.kernels.cuda.CudaDevice.GemmLibrary;
import trellis.text.InputException;

/**
 * One pass of one workload. JMH's score is the host's time for a call with a cold cache, and its
 * counters are the device's own times.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(MICROSECONDS)
@Warmup(iterations = 2, time = 2, timeUnit = MILLISECONDS)
@Measurement(iterations = 7, time = 2, timeUnit = MILLISECONDS)
public class KernelBenchmark {
  /** Ends the name of a workload whose backward pass is timed too. */
  static final String BOTH = ":both";

  /** A workload, ready on its device. */
  @State(Scope.Thread)
  public static class Trial {
    @Param("gate:8192x512")
    public String workload;

    private Device device;
    private Rotation rotation;
    private Rotation.Series cold;
    private final Map<Cache, Rotation.Series> series = new EnumMap<>(Cache.class);
    private int pending;

    @Setup
    public void open(DeviceState state) {
      DeviceChoice choice = state.choice();
      device = (workload.startsWith(Workloads.JCUBLAS) ? withJcublas(choice) : choice).open();
      Workload found = Workloads.of(device).get(workload.replace(BOTH, ""));
      if (found == null) {
        device.close();
        throw new InputException("there is no workload " + workload + " on " + device.name());
      }
      rotation = new Rotation(device, found.calls());
      cold = rotation.series(Cache.COLD, isBoth());
      series.put(Cache.COLD, cold);
      series.put(Cache.WARM, rotation.series(Cache.WARM, isBoth()));
      if (device.kind() == Device.Kind.GPU) {
        series.put(Cache.COLD_INPUTS, rotation.series(Cache.COLD_INPUTS, isBoth()));
      }
    }

    private boolean isBoth() {
      return workload.endsWith(BOTH);
    }

    @TearDown
    public void close() {
      device.close();
    }
  }

  /** Measured after each iteration. JMH adds counters up: divide them by {@code samples}. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Microseconds {
    private final Map<Cache, Double> times = new EnumMap<>(Cache.class);
    private double launch;

    @TearDown(Level.Iteration)
    public void measure(Trial trial) {
      boolean launches = trial.device.isAsynchronous();
      trial.series.forEach(
          (cache, series) ->
              times.put(cache, series.microseconds(launches && cache != Cache.COLD_INPUTS)));
      launch = launches ? trial.rotation.launchMicroseconds(trial.isBoth()) : 0;
    }

    public double cold() {
      return times.getOrDefault(Cache.COLD, 0.0);
    }

    public double coldInputs() {
      return times.getOrDefault(Cache.COLD_INPUTS, cold());
    }

    public double warm() {
      return times.getOrDefault(Cache.WARM, 0.0);
    }

    public double launch() {
      return launch;
    }

    public int samples() {
      return 1;
    }
  }

  static DeviceChoice withJcublas(DeviceChoice c) {
    return new DeviceChoice(c.name(), c.precision(), c.threads(), GemmLibrary.JCUBLAS, c.streams());
  }

  /** A series runs as a whole, so the last of as many invocations runs it for all of them. */
  @Benchmark
  public void call(Trial trial, Microseconds counters) {
    if (++trial.pending == trial.rotation.length()) {
      trial.pending = 0;
      trial.cold.run();
    }
  }
}
