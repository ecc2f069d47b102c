/** Between flags and the annotated records that hold their values. */
package trellis.pipeline.settings;
