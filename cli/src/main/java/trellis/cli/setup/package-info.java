/** The commands that get a machine ready. */
package trellis.cli.setup;
