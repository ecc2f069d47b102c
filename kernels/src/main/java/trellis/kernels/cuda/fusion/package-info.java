/** Joins the small operations of a step of search to the products beside them. */
package trellis.kernels.cuda.fusion;
