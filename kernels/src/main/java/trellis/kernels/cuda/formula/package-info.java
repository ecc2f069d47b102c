/** Turns formulas into CUDA kernels, and launches them. */
package trellis.kernels.cuda.formula;
