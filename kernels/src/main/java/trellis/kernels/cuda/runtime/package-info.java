/** A GPU's context, memory, streams, compiler and launches. */
package trellis.kernels.cuda.runtime;
