/** What checking and timing a user's kernel takes, whatever the kernel computes. */
package trellis.bench.checks;
