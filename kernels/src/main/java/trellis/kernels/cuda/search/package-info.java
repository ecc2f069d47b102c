/** A search's steps on a GPU. */
package trellis.kernels.cuda.search;
