package trellis.nmt.checkpoint;

import static trellis.text.pretrained.TokenizerFiles.toJson;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.text.pretrained.BytePieces;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.SentencePieceModel;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.ImportedPieces;

/** Tokenisers with a piece for each ASCII character, so that tests can read their ids. */
final class TinyTokenizers {
  private static final List<String> SPECIAL = List.of("<s>", "<pad>", "</s>", "<unk>");
  private static final byte[] MODEL =
      new SentencePieceModel(
              List.of(new Piece("▁", 0, Kind.NORMAL)), true, false, new byte[0], true, true)
          .toBytes();

  private TinyTokenizers() {}

  static ImportedPieces marian(List<String> tags) {
    return of(Map.of("source.spm", MODEL, "target.spm", MODEL, "vocab.json", vocabulary(tags)));
  }

  static ImportedPieces m2m100() {
    return of(Map.of("sentencepiece.bpe.model", MODEL, "vocab.json", vocabulary(List.of())));
  }

  /** As T5's, with more pieces and more special tokens. */
  static ImportedPieces unigram(List<String> pieces, List<String> special) {
    return of(Map.of(TokenizerFiles.WHOLE, declaration(pieces, special, false)));
  }

  /** It puts a begin token before a text, and no space. */
  static ImportedPieces languageModel(String chatTemplate) {
    return of(
        Map.of(
            TokenizerFiles.WHOLE,
            declaration(List.of("▁a"), List.of("<|user|>", "<|model|>"), true),
            TokenizerFiles.SETTINGS,
            toJson(Map.of("chat_template", chatTemplate, "bos_token", "<s>"))));
  }

  private static byte[] declaration(List<String> pieces, List<String> special, boolean begins) {
    List<String> names = new ArrayList<>(SPECIAL);
    names.addAll(special);
    List<?> added =
        IntStream.range(0, names.size())
            .mapToObj(id -> Map.of("id", id, "content", names.get(id), "special", true))
            .toList();
    names.addAll(pieces);
    names.addAll(List.of("▁", "\n"));
    IntStream.range('!', 0x7F).mapToObj(Character::toString).forEach(names::add);
    IntStream.range(0x80, 0x100).mapToObj(BytePieces::name).forEach(names::add);
    var spaces =
        Map.of(
            "type", "Metaspace", "replacement", "▁", "prepend_scheme", begins ? "never" : "always");
    var frame = List.of(Map.of("SpecialToken", Map.of("id", "mark")), Map.of("Sequence", Map.of()));
    return toJson(
        Map.of(
            "added_tokens", added,
            "pre_tokenizer", spaces,
            "decoder",
                Map.of(
                    "type",
                    "Sequence",
                    "decoders",
                    List.of(spaces, Map.of("type", "ByteFallback"))),
            "post_processor",
                Map.of(
                    "type",
                    "TemplateProcessing",
                    "single",
                    begins ? frame : frame.reversed(),
                    "special_tokens",
                    Map.of("mark", Map.of("ids", List.of(begins ? 0 : 2)))),
            "model",
                Map.of(
                    "type",
                    "Unigram",
                    "unk_id",
                    3,
                    "byte_fallback",
                    true,
                    "vocab",
                    names.stream().map(name -> List.of(name, -1)).toList())));
  }

  private static byte[] vocabulary(List<String> more) {
    Map<String, Integer> ids = new LinkedHashMap<>();
    Stream.concat(SPECIAL.stream(), more.stream()).forEach(name -> ids.put(name, ids.size()));
    return toJson(ids);
  }

  private static ImportedPieces of(Map<String, byte[]> files) {
    var tokenizer = PretrainedTokenizer.of(new TokenizerFiles("tiny", new TreeMap<>(files)));
    return ImportedPieces.of(tokenizer, tokenizer.size());
  }
}
