/** Attention on the CPU. */
package trellis.kernels.cpu.attention;
