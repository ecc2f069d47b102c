/** A trained model alone: its description, its codec and its weights. */
package trellis.nmt.checkpoint;
