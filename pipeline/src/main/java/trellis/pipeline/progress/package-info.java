/** How long work tells of its progress. */
package trellis.pipeline.progress;
