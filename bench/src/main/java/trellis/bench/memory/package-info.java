/** Times retrieval from a translation memory. */
package trellis.bench.memory;
