/** Views of arrays, and the vector loops that the CPU's kernels are made of. */
package trellis.kernels.cpu.vector;
