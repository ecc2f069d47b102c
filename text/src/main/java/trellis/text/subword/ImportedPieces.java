package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.BitSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.pretrained.BytePieces;
import trellis.text.pretrained.PretrainedTokenizer;

/**
 * A Hugging Face tokeniser's tokens, as a model's vocabulary. A <i>row</i> is a token's id in the
 * tokeniser. It is also the token's id here, unless the vocabulary is {@linkplain #inTrellisOrder
 * in Trellis's order}.
 */
public final class ImportedPieces implements Subwords {
  /** The row of an id that the tokeniser lacks, which fills a place among the control ids. */
  public static final int NO_ROW = PretrainedTokenizer.NONE;

  private static final int MAX_ROWS = 1 << 20;
  private static final byte[] NO_TEXT = {};

  private final PretrainedTokenizer tokenizer;
  private final boolean renumbered;
  private final int[] rowOfId;
  private final int[] idOfRow;

  /** The rows in {@code first} get the lowest ids, and the rest follow in their order. */
  private ImportedPieces(PretrainedTokenizer tokenizer, int rows, int... first) {
    this.tokenizer = tokenizer;
    if (rows < 1 || rows > MAX_ROWS) {
      throw misfit(tokenizer, "a vocabulary may have up to " + MAX_ROWS + " tokens");
    }
    // A model may lack the rows of tokens that it never reads, such as <mask> or an image's.
    IntStream.concat(
            IntStream.range(rows, tokenizer.size())
                .filter(row -> !tokenizer.isControl(row) && !tokenizer.name(row).isEmpty()),
            Stream.of(
                    IntStream.of(first),
                    IntStream.of(tokenizer.before()),
                    IntStream.of(tokenizer.unknown()),
                    tokenizer.tags().stream().mapToInt(tokenizer::id))
                .flatMapToInt(needed -> needed))
        .filter(row -> row >= rows)
        .findFirst()
        .ifPresent(
            row -> {
              throw misfit(
                  tokenizer,
                  "the model has %d tokens, and '%s' has the id %d"
                      .formatted(rows, tokenizer.name(row), row));
            });
    renumbered = first.length > 0;
    var moved = IntArrayList.wrap(first);
    rowOfId =
        IntStream.concat(
                IntStream.of(first), IntStream.range(0, rows).filter(row -> !moved.contains(row)))
            .toArray();
    idOfRow = new int[rows];
    for (int id = 0; id < rowOfId.length; id++) {
      if (rowOfId[id] != NO_ROW) {
        idOfRow[rowOfId[id]] = id;
      }
    }
  }

  /** With the tokeniser's own ids, for a model that may have a few more rows or fewer. */
  public static ImportedPieces of(PretrainedTokenizer tokenizer, int rows) {
    return new ImportedPieces(tokenizer, rows);
  }

  /**
   * With {@link SpecialIds#OWN}: first two tokens that are never written, then the end, and then
   * the rest. A vocabulary file of version 2 has this order.
   */
  public static ImportedPieces inTrellisOrder(PretrainedTokenizer tokenizer, int rows) {
    int unwritten = tokenizer.scheme().tagsBothSides() ? row(tokenizer, BEGIN) : NO_ROW;
    return new ImportedPieces(tokenizer, rows, unwritten, row(tokenizer, PAD), row(tokenizer, END));
  }

  private static InputException misfit(PretrainedTokenizer tokenizer, String how) {
    return new InputException(
        tokenizer.files().origin() + " has a tokeniser that does not fit its model: " + how);
  }

  private static int row(PretrainedTokenizer tokenizer, String token) {
    if (tokenizer.id(token) == NO_ROW) {
      throw misfit(tokenizer, "it lacks " + token);
    }
    return tokenizer.id(token);
  }

  public PretrainedTokenizer tokenizer() {
    return tokenizer;
  }

  /** Whether it is {@linkplain #inTrellisOrder in Trellis's order}. */
  public boolean renumbered() {
    return renumbered;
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
    return idsOf(new int[] {row(tokenizer, token)})[0];
  }

  /** Turns the tokeniser's ids into the model's, in place. */
  public int[] idsOf(int[] rows) {
    for (int i = 0; i < rows.length; i++) {
      if (rows[i] >= idOfRow.length) {
        throw misfit(tokenizer, "the model lacks " + tokenizer.name(rows[i]));
      }
      rows[i] = idOfRow[rows[i]];
    }
    return rows;
  }

  @Override
  public int size() {
    return rowOfId.length;
  }

  /** A line's ids, with no control token but the unknown one. */
  public int[] encodeSource(String line) {
    return idsOf(tokenizer.encode(line));
  }

  /** The same, for a line of the target language. */
  public int[] encodeTarget(String line) {
    return idsOf(tokenizer.encodeTarget(line));
  }

  /** As a word is spelled after a space. */
  @Override
  public int[] encode(String token) {
    return encodeTarget(tokenizer.addsFirstSpace() ? token : " " + token);
  }

  /** An id's token, as the tokeniser writes it; empty if it has none. */
  public String name(int id) {
    return rowOfId[id] == NO_ROW ? "" : tokenizer.name(rowOfId[id]);
  }

  @Override
  public byte[] bytes(int id) {
    return rowOfId[id] == NO_ROW ? NO_TEXT : tokenizer.bytes(rowOfId[id]);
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

  /** The characters of its pieces. A byte that stands in for unseen characters does not count. */
  public BitSet alphabet() {
    var seen = new BitSet();
    for (int id = 0; id < size(); id++) {
      if (!BytePieces.isFallback(name(id))) {
        String text = text(id);
        for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
          seen.set(text.codePointAt(at));
        }
      }
    }
    seen.clear('\uFFFD');
    return seen;
  }

  /**
   * Whether its normaliser turns a character into some of the {@link #alphabet}, as with ² and ℃.
   */
  public boolean normalizes(int c) {
    return c >= 0x80 && mayBeMapped(c) && isKnown(tokenizer.encode(Character.toString(c)));
  }

  private boolean isKnown(int[] rows) {
    for (int row : rows) {
      if (row == tokenizer.unknown()
          || BytePieces.isFallback(tokenizer.name(row))
          || new String(tokenizer.bytes(row), UTF_8).indexOf('\uFFFD') >= 0) {
        return false;
      }
    }
    return !tokenizer.decode(rows).isBlank();
  }

  /** Leaves out the 100,000 letters of scripts without case, which are judged by their script. */
  private static boolean mayBeMapped(int c) {
    return switch (Character.getType(c)) {
      case Character.UNASSIGNED,
          Character.SURROGATE,
          Character.PRIVATE_USE,
          Character.OTHER_LETTER ->
          false;
      default -> true;
    };
  }
}
