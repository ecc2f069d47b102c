/** Attention on a GPU: the built-in kernels, and variants that users write. */
package trellis.kernels.cuda.attention;
