/** Matrix products on a GPU. */
package trellis.kernels.cuda.matmul;
