package trellis.kernels.cuda.attention;

import trellis.kernels.Attention;

/** One way to launch each pass of attention. It neither locks nor checks indices. */
interface AttentionKernels extends Attention {
  void forward(Forward op);

  void backward(Backward op);

  void step(Step op);

  void prefill(Prefill op);

  void parameterGradient(ParameterGradient op);

  @Override
  default void run(Pass pass) {
    switch (pass) {
      case Forward op -> forward(op);
      case Backward op -> backward(op);
      case Step op -> step(op);
      case Prefill op -> prefill(op);
      case ParameterGradient op -> parameterGradient(op);
    }
  }
}
