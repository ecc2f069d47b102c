package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/**
 * How pieces become text. Each piece has bytes of its own, whatever its neighbours, so an output
 * can be decoded as it grows.
 *
 * @param byteLetters whether each letter of a piece is a byte, as in GPT-2
 * @param byteFallback whether a piece such as {@code <0x0A>} is a byte
 * @param space what pieces have in place of a space
 * @param firstSpaces how many spaces at most are dropped at a text's start, where the tokeniser
 *     adds one
 */
record Spelling(boolean byteLetters, boolean byteFallback, String space, int firstSpaces) {
  static final Spelling BYTE_LEVEL = new Spelling(true, false, " ", 0);

  static Spelling of(SentencePieceModel model) {
    int firstSpaces = !model.addsSpace() ? 0 : model.trimsSpaces() ? Integer.MAX_VALUE : 1;
    return new Spelling(
        false, model.byteFallback(), String.valueOf(SentencePiece.SPACE), firstSpaces);
  }

  /** The {@code decoder} of a tokenizer.json. */
  static Spelling of(JsonNode file) {
    List<Declared> steps = Declared.steps(file, "decoder", "decoders");
    if (steps.isEmpty()) {
      throw new IllegalArgumentException("it declares no decoder");
    }
    boolean byteLetters = false;
    boolean byteFallback = false;
    String space = " ";
    boolean dropsFirstSpace = false;
    boolean fused = false;
    for (Declared step : steps) {
      JsonNode fields = step.fields();
      switch (step.type()) {
        case "ByteLevel" -> byteLetters = true;
        case "ByteFallback" -> byteFallback = true;
        case "Fuse" -> fused = true;
        case "Metaspace" -> {
          space = step.text("replacement");
          dropsFirstSpace = !step.prependScheme().equals("never");
        }
        case "Replace" -> {
          if (!step.text("content").equals(" ") || !space.equals(" ")) {
            throw step.notImplemented("content");
          }
          space = fields.path("pattern").path("String").asText("");
        }
        case "Strip" -> {
          if (!fused || !step.text("content").equals(" ") || fields.path("start").asInt() > 1) {
            throw step.notImplemented("start");
          }
          if (fields.path("stop").asInt() != 0) {
            throw step.notImplemented("stop");
          }
          dropsFirstSpace = fields.path("start").asInt() == 1;
        }
        default -> throw step.notImplemented();
      }
      if (space.length() != 1) {
        throw step.notImplemented(fields.has("pattern") ? "pattern" : "replacement");
      }
    }
    return new Spelling(byteLetters, byteFallback, space, dropsFirstSpace ? 1 : 0);
  }

  /** The UTF-8 of a piece. An added token is never written in byte letters. */
  byte[] bytes(String piece, boolean added) {
    if (byteFallback && BytePieces.isFallback(piece)) {
      return BytePieces.ofFallback(piece);
    }
    byte[] bytes = byteLetters && !added ? BytePieces.ofLetters(piece) : null;
    return bytes != null ? bytes : piece.replace(space, " ").getBytes(UTF_8);
  }
}
