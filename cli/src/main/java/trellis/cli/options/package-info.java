/** The options that several commands share. */
package trellis.cli.options;
