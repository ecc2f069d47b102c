package trellis.nmt.huggingface;

import trellis.engine.HostTensor;
import trellis.kernels.TensorSource;

/** How the few small tensors that Transformers stores otherwise become ours, and theirs again. */
final class Changes {
  private Changes() {}

  static HostTensor plus(TensorSource tensor, float term) {
    float[] values = new float[tensor.rows() * tensor.columns()];
    tensor.read(0, values.length, values);
    for (int i = 0; i < values.length; i++) {
      values[i] += term;
    }
    return new HostTensor(tensor.rows(), tensor.columns(), values);
  }

  static HostTensor transposed(TensorSource tensor) {
    float[] values = HostTensor.of(tensor).values();
    float[] turned = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      turned[i % tensor.columns() * tensor.rows() + i / tensor.columns()] = values[i];
    }
    return new HostTensor(tensor.columns(), tensor.rows(), turned);
  }
}
