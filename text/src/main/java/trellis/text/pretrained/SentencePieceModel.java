package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * What a SentencePiece model's file says about encoding.
 *
 * @param unigram false for BPE
 * @param byteFallback whether a character with no piece is spelled in bytes
 * @param characterMap the compiled rules of normalisation; empty for none
 * @param addsSpace whether a line is given a space before its first word
 * @param trimsSpaces whether spaces are dropped at a line's ends, and their runs made one
 */
@SuppressWarnings("ArrayRecordComponent")
public record SentencePieceModel(
    List<Piece> pieces,
    boolean unigram,
    boolean byteFallback,
    byte[] characterMap,
    boolean addsSpace,
    boolean trimsSpaces) {
  // The numbers of the fields, in the model, a piece, the trainer's settings and the normaliser's.
  private static final int PIECE = 1, TRAINER = 2, NORMALIZER = 3;
  private static final int TEXT = 1, SCORE = 2, KIND = 3;
  private static final int MODEL_TYPE = 3, SPACE_LAST = 24, BYTE_FALLBACK = 35;
  private static final int CHARACTER_MAP = 2, ADDS_SPACE = 3, TRIMS_SPACES = 4, ESCAPES_SPACES = 5;
  private static final int UNIGRAM = 1, BPE = 2;

  /** In the order of the file's numbers, from 1. */
  public enum Kind {
    NORMAL,
    UNKNOWN,
    CONTROL,
    USER_DEFINED,
    UNUSED,
    BYTE
  }

  /** An entry of the vocabulary. The higher its score, the likelier it is, or the sooner merged. */
  public record Piece(String text, float score, Kind kind) {}

  /**
   * Reads a model's file.
   *
   * @throws IllegalArgumentException if it is damaged or not supported, with the cause
   */
  public static SentencePieceModel parse(byte[] file) {
    List<Piece> pieces = new ArrayList<>();
    int type = UNIGRAM;
    boolean byteFallback = false;
    byte[] characterMap = {};
    boolean addsSpace = true;
    boolean trimsSpaces = true;
    boolean whole = false;
    for (var model = new Protobuf(file); model.next(); ) {
      Protobuf part = model.asMessage();
      if (model.field() == PIECE) {
        pieces.add(piece(part));
      }
      while (model.field() == TRAINER && part.next()) {
        switch (part.field()) {
          case MODEL_TYPE -> type = part.asInt();
          case BYTE_FALLBACK -> byteFallback = part.asBoolean();
          case SPACE_LAST -> require(!part.asBoolean(), "its pieces end with their space");
          default -> {}
        }
      }
      while (model.field() == NORMALIZER && part.next()) {
        switch (part.field()) {
          case CHARACTER_MAP -> characterMap = part.asBytes();
          case ADDS_SPACE -> addsSpace = part.asBoolean();
          case TRIMS_SPACES -> trimsSpaces = part.asBoolean();
          case ESCAPES_SPACES -> require(part.asBoolean(), "its pieces hold plain spaces");
          default -> {}
        }
      }
      whole |= model.field() == NORMALIZER;
    }
    require(whole && !pieces.isEmpty(), "it is cut short");
    require(type == UNIGRAM || type == BPE, "it is neither a unigram model nor BPE");
    require(
        type == UNIGRAM || pieces.stream().noneMatch(piece -> piece.kind() == Kind.UNUSED),
        "it is BPE with a restricted vocabulary");
    return new SentencePieceModel(
        pieces, type == UNIGRAM, byteFallback, characterMap, addsSpace, trimsSpaces);
  }

  private static Piece piece(Protobuf fields) {
    String text = "";
    float score = 0;
    int kind = 1;
    while (fields.next()) {
      switch (fields.field()) {
        case TEXT -> text = fields.asString();
        case SCORE -> score = fields.asFloat();
        case KIND -> kind = fields.asInt();
        default -> {}
      }
    }
    require(
        !text.isEmpty() && Float.isFinite(score) && kind >= 1 && kind <= Kind.values().length,
        "one of its pieces is damaged");
    return new Piece(text, score, Kind.values()[kind - 1]);
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalArgumentException(otherwise);
    }
  }

  /** The model in which text never gives the user-defined pieces that are control tokens. */
  SentencePieceModel withControls(Predicate<String> isControl) {
    List<Piece> marked =
        pieces.stream()
            .map(
                piece ->
                    piece.kind() == Kind.USER_DEFINED && isControl.test(piece.text())
                        ? new Piece(piece.text(), piece.score(), Kind.CONTROL)
                        : piece)
            .toList();
    return new SentencePieceModel(
        marked, unigram, byteFallback, characterMap, addsSpace, trimsSpaces);
  }

  /** The model's file. */
  public byte[] toBytes() {
    var model = new Protobuf.Writer();
    for (Piece piece : pieces) {
      model.putBytes(
          PIECE,
          new Protobuf.Writer()
              .putBytes(TEXT, piece.text().getBytes(UTF_8))
              .putFloat(SCORE, piece.score())
              .putInt(KIND, List.of(Kind.values()).indexOf(piece.kind()) + 1)
              .toBytes());
    }
    var trainer =
        new Protobuf.Writer()
            .putInt(MODEL_TYPE, unigram ? UNIGRAM : BPE)
            .putBoolean(BYTE_FALLBACK, byteFallback);
    var normalizer =
        new Protobuf.Writer()
            .putBytes(CHARACTER_MAP, characterMap)
            .putBoolean(ADDS_SPACE, addsSpace)
            .putBoolean(TRIMS_SPACES, trimsSpaces);
    return model
        .putBytes(TRAINER, trainer.toBytes())
        .putBytes(NORMALIZER, normalizer.toBytes())
        .toBytes();
  }
}
