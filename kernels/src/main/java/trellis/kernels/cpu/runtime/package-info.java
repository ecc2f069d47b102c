/** The CPU's memory, threads and profiler. */
package trellis.kernels.cpu.runtime;
