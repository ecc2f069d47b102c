package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;
import static trellis.text.pretrained.PretrainedTokenizer.UNKNOWN;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.PretrainedTokenizer.Scheme;

/**
 * A Hugging Face tokeniser's tokens, in Trellis's order: two that are never written, the end, and
 * then the rest as the model has them. A <i>row</i> is a token's id in that model.
 */
public final class ImportedPieces implements Subwords {
  /** The row of an id that the model lacks, which fills a place among the control ids. */
  public static final int NO_ROW = -1;

  private static final int MAX_ROWS = 1 << 20;
  private static final byte[] NO_TEXT = {};

  private final PretrainedTokenizer tokenizer;
  private final int[] rowOfId;
  private final int[] idOfRow;
  private final @Nullable String[] nameOfRow;
  private final int unknown;

  /** The model has so many rows, which may be a few more or fewer than there are tokens. */
  public ImportedPieces(PretrainedTokenizer tokenizer, int rows) {
    this.tokenizer = tokenizer;
    if (rows < 1 || rows > MAX_ROWS) {
      throw misfit("a vocabulary may have up to " + MAX_ROWS + " tokens");
    }
    nameOfRow = new String[rows];
    tokenizer
        .ids()
        .forEach(
            (name, row) -> {
              if (row >= 0 && row < rows && nameOfRow[row] == null) {
                nameOfRow[row] = name;
              } else if (!name.equals("<mask>")) {
                throw misfit("the model has %d tokens, and id %d is not free".formatted(rows, row));
              }
            });
    boolean barsBegin = tokenizer.scheme() == Scheme.M2M100 || tokenizer.scheme() == Scheme.NLLB;
    int[] control = {barsBegin ? row(BEGIN) : NO_ROW, row(PAD), row(END)};
    rowOfId =
        IntStream.concat(
                IntStream.of(control),
                IntStream.range(0, rows)
                    .filter(row -> row != control[0] && row != control[1] && row != control[2]))
            .toArray();
    idOfRow = new int[rows];
    for (int id = barsBegin ? 0 : 1; id < rowOfId.length; id++) {
      idOfRow[rowOfId[id]] = id;
    }
    unknown = id(UNKNOWN);
  }

  private InputException misfit(String how) {
    return new InputException(
        tokenizer.files().origin() + " has a tokeniser that does not fit its model: " + how);
  }

  private int row(String token) {
    return Objects.requireNonNull(tokenizer.ids().get(token));
  }

  public PretrainedTokenizer tokenizer() {
    return tokenizer;
  }

  /** How many rows the model has. */
  public int rows() {
    return idOfRow.length;
  }

  /** Each id's row, or {@link #NO_ROW}. */
  public int[] rowOfEachId() {
    return rowOfId.clone();
  }

  /** The id of a token that the tokeniser has. */
  public int id(String token) {
    return idOfRow[row(token)];
  }

  @Override
  public int size() {
    return rowOfId.length;
  }

  /** A line's ids, with no special token but the unknown one. */
  public int[] encodeSource(String line) {
    return ids(tokenizer.source().segment(line));
  }

  /** The same, for a line of the target language. */
  public int[] encodeTarget(String line) {
    return ids(tokenizer.target().segment(line));
  }

  @Override
  public int[] encode(String token) {
    return encodeTarget(" " + token);
  }

  private int[] ids(List<String> pieces) {
    int[] ids = new int[pieces.size()];
    for (int i = 0; i < ids.length; i++) {
      Integer row = tokenizer.ids().get(pieces.get(i));
      ids[i] = row == null || tokenizer.isSpecial(pieces.get(i)) ? unknown : idOfRow[row];
    }
    return ids;
  }

  /** An id's token, as the tokeniser writes it; empty if it has none. */
  public String name(int id) {
    return rowOfId[id] == NO_ROW ? "" : Objects.requireNonNullElse(nameOfRow[rowOfId[id]], "");
  }

  @Override
  public byte[] bytes(int id) {
    return tokenizer.isSpecial(name(id)) ? NO_TEXT : tokenizer.source().spell(name(id));
  }

  @Override
  public boolean endsWord(int id) {
    return false;
  }

  @Override
  public boolean isBoundary(int before, int after) {
    String left = text(before);
    String right = text(after);
    return right.startsWith(" ")
        || (!right.isEmpty() && isPunctuation(right.codePointAt(0)))
        || (!left.isEmpty() && isPunctuation(left.codePointBefore(left.length())));
  }

  private String text(int id) {
    return new String(bytes(id), UTF_8);
  }

  private static boolean isPunctuation(int c) {
    int type = Character.getType(c);
    return (type >= Character.DASH_PUNCTUATION && type <= Character.OTHER_PUNCTUATION)
        || type == Character.INITIAL_QUOTE_PUNCTUATION
        || type == Character.FINAL_QUOTE_PUNCTUATION;
  }

  /**
   * The characters that the model has seen: those of its pieces, and the punctuation that its
   * normaliser turns into them. A byte that stands in for unseen characters does not count.
   */
  public BitSet alphabet() {
    var seen = new BitSet();
    for (int id = 0; id < size(); id++) {
      if (!name(id).startsWith("<0x")) {
        String text = text(id);
        for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
          seen.set(text.codePointAt(at));
        }
      }
    }
    for (int c = 0x80; c <= Character.MAX_VALUE; c++) {
      if (!seen.get(c) && isPunctuation(c)) {
        int[] ids = encodeSource(Character.toString(c));
        seen.set(c, ids.length > 0 && Arrays.stream(ids).allMatch(this::isWholeText));
      }
    }
    seen.clear('\uFFFD');
    return seen;
  }

  private boolean isWholeText(int id) {
    return id != unknown && text(id).indexOf('\uFFFD') < 0;
  }
}
