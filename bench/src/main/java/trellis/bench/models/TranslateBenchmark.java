package trellis.bench.models;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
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
import trellis.kernels.Device;
import trellis.nmt.search.Hypothesis;

/** Beam 5 on random weights, from ids to ids, with each output forced to its source's length. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 4, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 100, timeUnit = TimeUnit.MILLISECONDS)
public class TranslateBenchmark {
  @Param("tiny")
  public String name;

  @Param("1")
  public int sentences;

  private Device device;
  private RandomSearch search;

  @Setup
  public void open(DeviceState choice) {
    ModelCase workload = ModelCase.named(name);
    device = choice.choice().open();
    search = new RandomSearch(workload, sentences, device);
  }

  @Benchmark
  public List<List<Hypothesis>> search() {
    return search.search();
  }

  @TearDown
  public void close() {
    device.close();
  }
}
