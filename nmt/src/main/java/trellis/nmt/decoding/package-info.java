/** Models as a search sees them, and the scoring of given outputs. */
package trellis.nmt.decoding;
