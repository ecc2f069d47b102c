/** A model without the run that made it. */
package trellis.pipeline.export;
