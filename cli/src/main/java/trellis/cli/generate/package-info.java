/** The commands for language models. */
package trellis.cli.generate;
