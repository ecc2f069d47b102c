package trellis.bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import trellis.engine.DeviceChoice;
import trellis.kernels.WeightType;
import trellis.kernels.cuda.CudaDevice.GemmLibrary;

/** A choice of device as JMH parameters, so that it reaches forks and JMH's own results. */
@State(Scope.Benchmark)
public class DeviceState {
  private static final String USUAL = "default";

  @Param("auto")
  public String device;

  @Param(USUAL)
  public String precision;

  @Param("1")
  public int threads;

  @Param("CUBLASLT")
  public String gemm;

  @Param("1")
  public int streams;

  /** The parameters of a {@link Suite}, to which it can add its own. */
  public static Map<String, List<String>> parameters(DeviceChoice choice) {
    WeightType type = choice.precision();
    return new HashMap<>(
        Map.of(
            "device",
            List.of(choice.name()),
            "precision",
            List.of(type == null ? USUAL : type.name()),
            "threads",
            List.of(Integer.toString(choice.threads())),
            "gemm",
            List.of(choice.gemm().name()),
            "streams",
            List.of(Integer.toString(choice.streams()))));
  }

  public DeviceChoice choice() {
    return new DeviceChoice(
        device,
        precision.equals(USUAL) ? null : WeightType.valueOf(precision),
        threads,
        GemmLibrary.valueOf(gemm),
        streams);
  }
}
