/** How a run scored. */
package trellis.pipeline.results;
