package trellis.kernels.cpu.runtime;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import trellis.kernels.DeviceException;

/** What the CPU's kernels need of the JVM and the processor. */
public final class Processor {
  private Processor() {}

  public static void requireSupported() {
    try {
      Class.forName("jdk.incubator.vector.FloatVector", false, Processor.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new DeviceException(
          "the CPU needs Java's Vector API: start java with --add-modules=jdk.incubator.vector");
    }
    // Java would compute each one in BigDecimal, and seem to hang.
    if (!hasFusedMultiplyAdd()) {
      throw new DeviceException(
          "this CPU has no fused multiply-add (FMA), which Trellis needs; in a virtual machine,"
              + " pass the host's CPU through");
    }
  }

  /** All the memory of the machine, or of its container. */
  static long memoryBytes() {
    return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
  }

  private static boolean hasFusedMultiplyAdd() {
    try {
      var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
      return options == null || Boolean.parseBoolean(options.getVMOption("UseFMA").getValue());
    } catch (IllegalArgumentException | NoClassDefFoundError cannotTell) {
      return true;
    }
  }
}
