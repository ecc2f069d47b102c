/** The tokenisers of published models: SentencePiece and byte-level BPE, and their files. */
package trellis.text.pretrained;
