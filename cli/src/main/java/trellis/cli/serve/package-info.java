/** The command that serves models over HTTP. */
package trellis.cli.serve;
