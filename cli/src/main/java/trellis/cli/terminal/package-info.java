/** A command's streams, its progress, and the line that tells of its failure. */
package trellis.cli.terminal;
