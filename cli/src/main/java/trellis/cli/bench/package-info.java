/** The benchmarks' commands. */
package trellis.cli.bench;
