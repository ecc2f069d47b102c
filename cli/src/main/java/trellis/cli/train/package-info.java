/** The commands that make models, with their settings files and sweeps. */
package trellis.cli.train;
