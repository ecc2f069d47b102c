/** Takes a whole file's segments through a model. */
package trellis.pipeline.documents;
