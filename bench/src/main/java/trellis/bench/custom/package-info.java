/** Checks and ranks a user's norm, softmax, gate or matmul. */
package trellis.bench.custom;
