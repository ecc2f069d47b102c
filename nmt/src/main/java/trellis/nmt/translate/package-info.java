/** From checkpoints to translations. */
package trellis.nmt.translate;
