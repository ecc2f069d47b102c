/** Checks and times the candidates for an operation, and remembers the fastest. */
package trellis.kernels.cuda.tuning;
