/** Language models: continuing a prompt, and reading one in parts. */
package trellis.nmt.generation;
