/** A search's steps on the CPU. */
package trellis.kernels.cpu.search;
