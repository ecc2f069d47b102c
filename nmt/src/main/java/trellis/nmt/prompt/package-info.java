/** What T5 and language models are told, so that they translate. */
package trellis.nmt.prompt;
