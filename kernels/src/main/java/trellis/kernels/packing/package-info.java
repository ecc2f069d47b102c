/** How both back ends round weights to small integers, and keep the result on disk. */
package trellis.kernels.packing;
