package trellis.bench.kernels;

import trellis.kernels.Device;

/** How much work a device gets, so that a suite takes about as long on each. */
public enum Scale {
  GPU,
  /** An eighth of the rows, and no sentence over 512 tokens. */
  CPU,
  /** Only enough to show that everything runs. Times mean nothing. */
  SIMULATOR;

  public static Scale of(Device device) {
    return device.kind() == Device.Kind.CPU
        ? CPU
        : device.name().contains("cudasim") ? SIMULATOR : GPU;
  }

  /** A number of rows or sentences. */
  int count(int onGpu) {
    return switch (this) {
      case GPU -> onGpu;
      case CPU -> Math.ceilDiv(onGpu, 8);
      case SIMULATOR -> Math.min(onGpu, 2);
    };
  }

  /** A sentence's length. */
  int length(int onGpu) {
    return this == CPU ? Math.min(onGpu, 512) : size(onGpu, 24);
  }

  /** A width. */
  int size(int onGpu, int onSimulator) {
    return this == SIMULATOR ? Math.min(onGpu, onSimulator) : onGpu;
  }

  /** More than the last cache holds. */
  long rotatedBytes() {
    return switch (this) {
      case GPU -> 256L << 20;
      case CPU -> 64L << 20;
      case SIMULATOR -> 0;
    };
  }
}
