package trellis.nmt.checkpoint;

import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.subword.ImportedPieces;

/** A language model's text as its ids, and back, with no prompt around it. */
public final class PromptTokens {
  private final ImportedPieces pieces;
  private final int[] before;
  private final int[] rowOfId;

  /** For a model of these settings, whose vocabulary has a tokeniser. */
  public PromptTokens(ImportedPieces pieces, ModelSettings model) {
    this.pieces = pieces;
    before =
        model.decoderOnly()
            ? new int[] {model.shape().ids().start()}
            : pieces.idsOf(pieces.tokenizer().before());
    rowOfId = pieces.rowOfEachId();
  }

  /** What opens a text, such as a begin token. It may be nothing. */
  public int[] before() {
    return before.clone();
  }

  /** A text alone. Nothing in it becomes a control token. */
  public int[] encode(String text) {
    return pieces.idsOf(pieces.tokenizer().encode(text));
  }

  /** The tokeniser's own number for an id, which a run may number otherwise. */
  public int rowOf(int id) {
    return rowOfId[id];
  }

  public PretrainedTokenizer tokenizer() {
    return pieces.tokenizer();
  }
}
