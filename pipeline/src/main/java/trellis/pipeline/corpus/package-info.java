/** The text that a run learns from and is scored on. */
package trellis.pipeline.corpus;
