/** Requests, their results, and the stream and printer between a user and any system. */
package trellis.pipeline.translate;
