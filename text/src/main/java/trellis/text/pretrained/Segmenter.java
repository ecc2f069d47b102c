package trellis.text.pretrained;

import java.util.List;

/** Cuts a line into the pieces that a vocabulary names. Thread-safe. */
public sealed interface Segmenter permits SentencePiece, ByteLevelBpe {
  /** The pieces' names. Text that no piece covers comes as it is. */
  List<String> segment(String line);

  /** The UTF-8 that a piece stands for, with a space first if it starts a word. */
  byte[] spell(String piece);
}
