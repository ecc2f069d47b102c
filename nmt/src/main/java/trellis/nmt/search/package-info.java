/** Beam search and sampling with any {@link trellis.nmt.search.Decoder}, and their scheduler. */
package trellis.nmt.search;
