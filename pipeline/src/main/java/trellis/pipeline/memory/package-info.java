/** Translation memories: finding the most similar stored sentence, and what differs in it. */
package trellis.pipeline.memory;
