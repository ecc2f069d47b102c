/** The CPU's operations on single elements and rows: norms, losses, embeddings and AdamW. */
package trellis.kernels.cpu.rowwise;
