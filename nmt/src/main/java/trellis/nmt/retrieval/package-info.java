/** Templates that know what the source does not: a memory's match, and another system's draft. */
package trellis.nmt.retrieval;
