package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PieceTrie.NONE;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntArrays;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;

/** SentencePiece's encoder (Kudo and Richardson, 2018), unigram or BPE, with its very pieces. */
public final class SentencePiece implements Segmenter {
  /** What pieces have in place of a space. */
  public static final char SPACE = '▁';

  /** How far below the rarest piece an unknown character scores. */
  private static final float UNKNOWN_PENALTY = 10;

  private static final HexFormat HEX = HexFormat.of().withUpperCase();

  private final SentencePieceModel model;
  private final CharacterMap characterMap;
  private final PieceTrie pieces;
  private final PieceTrie userDefined = new PieceTrie(0);
  private final double[] scores;
  private final float unknownScore;

  public SentencePiece(SentencePieceModel model) {
    this.model = model;
    characterMap = new CharacterMap(model.characterMap());
    pieces = new PieceTrie(model.pieces().size());
    scores = new double[model.pieces().size()];
    float least = Float.MAX_VALUE;
    float most = Float.MIN_NORMAL;
    for (Piece piece : model.pieces()) {
      if (piece.kind() == Kind.NORMAL) {
        least = Math.min(least, piece.score());
        most = Math.max(most, piece.score());
      }
    }
    unknownScore = least - UNKNOWN_PENALTY;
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

  /** The name of the piece for one byte. */
  public static String bytePiece(int value) {
    return "<0x" + HEX.toHexDigits((byte) value) + ">";
  }

  @Override
  public List<String> segment(String line) {
    String text = normalize(line);
    IntArrayList cuts = model.unigram() ? likeliestCuts(text) : mergedCuts(text);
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
        names.add(bytePiece(value));
      }
    } else if (!text.isEmpty()) {
      names.add(text);
    }
  }

  @Override
  public byte[] spell(String piece) {
    return model.byteFallback() && piece.length() == 6 && piece.matches("<0x\\p{XDigit}{2}>")
        ? HEX.parseHex(piece, 3, 5)
        : piece.replace(SPACE, ' ').getBytes(UTF_8);
  }

  private String normalize(String line) {
    var text = new StringBuilder(line.length() + 1);
    if (model.addsSpace() && !line.isEmpty()) {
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

  /** Viterbi's search. Its mix of float and double is SentencePiece's, and settles near ties. */
  private IntArrayList likeliestCuts(String text) {
    float[] best = new float[text.length() + 1];
    int[] lastLength = new int[text.length() + 1];
    for (int start = 0, next; start < text.length(); start = next) {
      next = text.offsetByCodePoints(start, 1);
      boolean known = false;
      for (int end = start, node = PieceTrie.ROOT; end < text.length(); ) {
        node = pieces.child(node, text.charAt(end++));
        if (node == NONE) {
          break;
        }
        if (pieces.value(node) != NONE) {
          double score = scores[pieces.value(node)] + best[start];
          if (lastLength[end] == 0 || score > best[end]) {
            best[end] = (float) score;
            lastLength[end] = end - start;
          }
          known |= end == next;
        }
      }
      if (!known && (lastLength[next] == 0 || unknownScore + best[start] > best[next])) {
        best[next] = unknownScore + best[start];
        lastLength[next] = next - start;
      }
    }
    var cuts = new IntArrayList();
    for (int end = text.length(); end > 0; end -= lastLength[end]) {
      cuts.add(end);
    }
    IntArrays.reverse(cuts.elements(), 0, cuts.size());
    return cuts;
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
          return merges ? model.pieces().get(id).score() : Float.NaN;
        });
  }
}
