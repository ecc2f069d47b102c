package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PieceTrie.NONE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.List;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;

/** SentencePiece's encoder (Kudo and Richardson, 2018), unigram or BPE, with its very pieces. */
public final class SentencePiece {
  /** What pieces have in place of a space. */
  public static final char SPACE = '▁';

  private final SentencePieceModel model;
  private final CharacterMap characterMap;
  private final PieceTrie pieces;
  private final PieceTrie userDefined = new PieceTrie(0);
  private final Viterbi viterbi;

  public SentencePiece(SentencePieceModel model) {
    this.model = model;
    characterMap = new CharacterMap(model.characterMap());
    pieces = new PieceTrie(model.pieces().size());
    double[] scores = new double[model.pieces().size()];
    float least = Float.MAX_VALUE;
    float most = Float.MIN_NORMAL;
    for (Piece piece : model.pieces()) {
      if (piece.kind() == Kind.NORMAL) {
        least = Math.min(least, piece.score());
        most = Math.max(most, piece.score());
      }
    }
    viterbi = new Viterbi(pieces, scores, least, /* inFloats= */ true);
    for (int id = 0; id < scores.length; id++) {
      Piece piece = model.pieces().get(id);
      if (piece.kind() == Kind.NORMAL) {
        pieces.add(piece.text(), id);
        scores[id] = piece.score();
      } else if (piece.kind() == Kind.USER_DEFINED) {
        pieces.add(piece.text(), id);
        userDefined.add(piece.text(), id);
        scores[id] = piece.text().getBytes(UTF_8).length * most - 0.1; // Above any other split.
      }
    }
  }

  /** The pieces' names. Text that no piece covers comes as it is. */
  public List<String> segment(String line) {
    return segment(line, true);
  }

  /** The same, for text that is given its first space only if it {@code opens} a line. */
  List<String> segment(String line, boolean opens) {
    String text = normalize(line, opens);
    IntArrayList cuts = model.unigram() ? viterbi.cuts(text) : mergedCuts(text);
    List<String> names = new ArrayList<>(cuts.size());
    int start = 0;
    int unknownFrom = 0;
    for (int i = 0; i < cuts.size(); i++) {
      int end = cuts.getInt(i);
      int id = pieces.find(text, start, end);
      if (id != NONE) {
        addUnknown(text.substring(unknownFrom, start), names);
        names.add(model.pieces().get(id).text());
        unknownFrom = end;
      }
      start = end;
    }
    addUnknown(text.substring(unknownFrom), names);
    return names;
  }

  private void addUnknown(String text, List<String> names) {
    if (model.byteFallback()) {
      for (byte value : text.getBytes(UTF_8)) {
        names.add(BytePieces.name(value));
      }
    } else if (!text.isEmpty()) {
      names.add(text);
    }
  }

  private String normalize(String line, boolean opens) {
    var text = new StringBuilder(line.length() + 1);
    if (model.addsSpace() && opens && !line.isEmpty()) {
      text.append(SPACE);
    }
    var replaced = new StringBuilder();
    boolean afterSpace = true;
    for (int at = 0; at < line.length(); replaced.setLength(0)) {
      int exemptEnd = userDefined.longest(line, at);
      replaced.append(line, at, exemptEnd);
      at = exemptEnd > at ? exemptEnd : characterMap.replace(line, at, replaced);
      boolean skips = afterSpace && model.trimsSpaces();
      for (int i = 0; i < replaced.length(); i++) {
        afterSpace = replaced.charAt(i) == ' ';
        skips &= afterSpace;
        if (!skips) {
          text.append(afterSpace ? SPACE : replaced.charAt(i));
        }
      }
    }
    while (model.trimsSpaces() && !text.isEmpty() && text.charAt(text.length() - 1) == SPACE) {
      text.setLength(text.length() - 1);
    }
    return text.toString();
  }

  private IntArrayList mergedCuts(String text) {
    return PairMerger.cuts(
        text.length(),
        start -> Math.max(userDefined.longest(text, start), text.offsetByCodePoints(start, 1)),
        (start, middle, end) -> {
          int id = pieces.find(text, start, end);
          boolean merges =
              id != NONE
                  && userDefined.find(text, start, middle) == NONE
                  && userDefined.find(text, middle, end) == NONE;
          return merges ? rank(model.pieces().get(id).score()) : PairMerger.NEVER;
        });
  }

  /** An int that falls as the score rises. */
  private static int rank(float score) {
    int bits = Float.floatToIntBits(0 - score);
    return bits < 0 ? bits ^ Integer.MAX_VALUE : bits;
  }
}
