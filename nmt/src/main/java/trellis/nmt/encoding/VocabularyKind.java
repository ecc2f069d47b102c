package trellis.nmt.encoding;

/** How a new run cuts text into pieces. */
public enum VocabularyKind {
  /** Trellis's tokeniser, and then BPE. */
  BPE,
  /** SentencePiece's BPE, which other toolkits apply in exactly the same way. */
  SENTENCEPIECE
}
