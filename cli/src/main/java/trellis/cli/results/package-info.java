/** The commands that show how runs did. */
package trellis.cli.results;
