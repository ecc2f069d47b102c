/** The translate command. */
package trellis.cli.translate;
