package trellis.bench.kernels;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.kernels.DataType.BF16;
import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.testing.Refusal.refused;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Op;
import trellis.kernels.Quantize;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.testing.Backend;
import trellis.kernels.testing.Spills;

/** The cases that JMH times also check parity between the back ends, misuse and spills. */
class WorkloadsTest {
  /** Operands whose contents each back end decides for itself. */
  private static final Pattern PRIVATE =
      Pattern.compile("Attention.*statistics|.*(scratch|partials).*|Beams.*(history|ancestors)");

  // The operands of which an operation requires less than the others.
  private static final Pattern ANY_ROWS =
      Pattern.compile("Elementwise.Zero.x|Loss.Total.losses|.*ParameterGradients.partials");
  private static final Pattern ANY_COLUMNS =
      Pattern.compile(
          "Elementwise.Zero.x|Beams.*queue.rules|Evaluate.inputs.ids|Pages.Positions.prompts");
  private static final Pattern ANY_TYPE =
      Pattern.compile("Elementwise.Zero.x|Evaluate.inputs.(matrix|table)");

  private static final String ELSEWHERE = "(attention|product).*";

  /** One small case of each kind. */
  private static List<Workload> cases(DataType type, int width, int vocabulary) {
    Set<String> kinds = new HashSet<>(Set.of(Workloads.JCUBLAS));
    return new Workloads(Scale.SIMULATOR, type, width, vocabulary)
        .all().stream().filter(workload -> kinds.add(workload.op())).toList();
  }

  private static List<Workload> cases(Device device) {
    return cases(device.precision(), 64, 256);
  }

  private static Stream<Class<?>> records(Class<?> type) {
    return type.isSealed()
        ? Stream.of(type.getPermittedSubclasses()).flatMap(WorkloadsTest::records)
        : Stream.of(type);
  }

  @Test
  void everyOperationHasACase() {
    Set<Class<?>> missing = records(Op.class).collect(Collectors.toSet());
    try (Device cpu = Backend.CPU.open()) {
      for (Workload workload : cases(cpu)) {
        new RecordedWorkload(workload, cpu).ops().forEach(op -> missing.remove(op.getClass()));
      }
    }
    // The CPU has none of these. The attention lab checks a variant's parameters, and Fp8Test FP8.
    assertEquals(
        Set.of(Attention.ParameterGradient.class, Quantize.class, Matmul.Scaled.class), missing);
  }

  @ParameterizedTest
  @EnumSource(names = {"CUDA_F32", "CUDA_BF16"})
  void aGpuComputesWhatTheCpuDoes(Backend backend) {
    try (Device cpu = Backend.CPU.open();
        Device gpu = backend.open()) {
      for (Workload workload : cases(gpu)) {
        try (var expected = new RecordedWorkload(workload, cpu);
            var actual = new RecordedWorkload(workload, gpu)) {
          expected.fill();
          actual.fill();
          for (int i = 0; i < expected.ops().size(); i++) {
            cpu.run(expected.ops().get(i));
            gpu.run(actual.ops().get(i));
            List<Operand> theirs = Operand.allOf(expected.ops().get(i));
            List<Operand> ours = Operand.allOf(actual.ops().get(i));
            for (int j = 0; j < ours.size(); j++) {
              if (!PRIVATE.matcher(ours.get(j).path()).matches()) {
                assertAgree(cpu, theirs.get(j), gpu, ours.get(j));
              }
            }
          }
        }
      }
    }
  }

  private static void assertAgree(Device cpu, Operand expected, Device gpu, Operand actual) {
    Matrix wanted = whole(expected.matrix());
    Matrix found = whole(actual.matrix());
    if (wanted.type() == I32) {
      assertArrayEquals(cpu.readInts(wanted), gpu.readInts(found), actual.path());
      return;
    }
    float[] values = cpu.readFloats(wanted);
    double largest =
        IntStream.range(0, values.length)
            .mapToDouble(i -> Math.abs(values[i]))
            .filter(Double::isFinite)
            .max()
            .orElse(0);
    double tolerance = largest * (gpu.precision() == BF16 ? 0x1p-6 : 2e-5);
    assertArrayEquals(values, gpu.readFloats(found), (float) tolerance, actual.path());
  }

  private static Matrix whole(Matrix view) {
    return Matrix.of(view.buffer(), 1, (int) view.buffer().length());
  }

  /**
   * Each operand in turn is made too short, too narrow, of another type, closed and foreign. The
   * simulator fails every call after a stray access, so passing also shows that none was made.
   */
  @ParameterizedTest
  @EnumSource(Backend.class)
  void everyOperandIsChecked(Backend backend) {
    List<Executable> checks = new ArrayList<>();
    try (Device device = backend.open();
        Device other = Backend.CPU.open()) {
      Set<String> seen = new HashSet<>();
      for (Workload workload : cases(device)) {
        var recorded = new RecordedWorkload(workload, device);
        recorded.fill();
        for (Op op : recorded.ops()) {
          checks.add(() -> device.run(op));
          Operand.allOf(op).stream()
              .filter(operand -> seen.add(operand.path()))
              .forEach(
                  operand ->
                      mistakes(operand, device, other)
                          .forEach(
                              mistake ->
                                  checks.add(
                                      () ->
                                          assertAll(
                                              operand.path() + " as " + mistake,
                                              () ->
                                                  refused(
                                                      mistake.cause(),
                                                      () ->
                                                          device.run(
                                                              operand
                                                                  .swap()
                                                                  .apply(mistake.matrix())))))));
        }
      }
      assertAll(checks);
      device.synchronize();
    }
  }

  private record Mistake(Matrix matrix, String cause) {}

  private static List<Mistake> mistakes(Operand operand, Device device, Device other) {
    Matrix m = operand.matrix();
    Matrix closed = device.allocate(m.type(), m.rows(), m.columns());
    closed.buffer().close();
    List<Mistake> mistakes = new ArrayList<>(List.of(new Mistake(closed, "closed")));
    if (!ANY_TYPE.matcher(operand.path()).matches()) {
      mistakes.add(
          new Mistake(device.allocate(m.type() == I32 ? F32 : I32, m.rows(), m.columns()), ""));
    }
    if (!ANY_ROWS.matcher(operand.path()).matches()) {
      mistakes.add(new Mistake(m.rows(0, 0), ""));
    }
    if (!ANY_COLUMNS.matcher(operand.path()).matches()) {
      mistakes.add(new Mistake(m.columns(0, m.columns() / 2), ""));
    }
    if (m.type() != BF16) {
      Matrix foreign = other.allocate(m.type(), m.rows(), m.columns());
      if (m.type() == I32 && m.isDense()) {
        other.write(foreign, device.readInts(m));
      }
      mistakes.add(new Mistake(foreign, "another device"));
    }
    return mistakes;
  }

  /**
   * At the presets' widths and vocabularies, or one of them for what is slow to compile.
   * Attention's shapes have a test of their own.
   */
  @Test
  void noKernelSpills() {
    try (CudaDevice device = (CudaDevice) Backend.CUDA_BF16.open()) {
      Map.of(128, 9984, 512, 10_240, 1024, 40_960)
          .forEach(
              (width, vocabulary) -> {
                for (Workload workload : cases(BF16, width, vocabulary)) {
                  if (!workload
                      .op()
                      .matches(width == 512 ? ELSEWHERE : ELSEWHERE + "|top-k|formula.*")) {
                    try (var recorded = new RecordedWorkload(workload, device)) {
                      device.capture(() -> recorded.ops().forEach(device::run)).close();
                    }
                  }
                }
              });
      Spills.assertNoneIn(device);
    }
  }
}
