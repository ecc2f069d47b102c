/** Language models: continuing a prompt, reading one in parts, and perplexity. */
package trellis.nmt.generation;
