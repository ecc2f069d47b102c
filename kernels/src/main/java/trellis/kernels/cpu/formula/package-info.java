/** Turns formulas into vector loops, and runs them. */
package trellis.kernels.cpu.formula;
