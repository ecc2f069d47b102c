/** The published architectures: for each, its config as a shape, and its tensors' names. */
package trellis.nmt.families;
