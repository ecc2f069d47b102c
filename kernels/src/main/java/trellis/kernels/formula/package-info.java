/**
 * The language of formulas: elementwise and row-wise mathematics as expressions, their derivatives,
 * and the programs from which each back end generates its code. It knows no memory and no device.
 */
package trellis.kernels.formula;
