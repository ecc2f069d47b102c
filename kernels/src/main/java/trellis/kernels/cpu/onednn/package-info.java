/** oneDNN's matrix products, which use instructions that the JIT cannot emit. */
package trellis.kernels.cpu.onednn;
