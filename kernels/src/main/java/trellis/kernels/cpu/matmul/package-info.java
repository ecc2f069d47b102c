/** Matrix products on the CPU. */
package trellis.kernels.cpu.matmul;
