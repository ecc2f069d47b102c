/** Finds what a translation must not change: one small grammar for each family of field. */
package trellis.pipeline.stretches;
