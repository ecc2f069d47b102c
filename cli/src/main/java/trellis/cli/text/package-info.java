/** The commands that work on text alone, with no run. */
package trellis.cli.text;
