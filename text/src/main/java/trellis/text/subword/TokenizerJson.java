package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;
import static trellis.text.pretrained.PretrainedTokenizer.UNKNOWN;
import static trellis.text.subword.Symbols.END_OF_WORD;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import trellis.text.pretrained.BytePieces;
import trellis.text.pretrained.TokenizerFiles;

/**
 * Trellis's own tokeniser and BPE, as near as Hugging Face's tokenizer.json can come.
 *
 * <p>Our ids stay. After them come the symbols that merges pass through, which we split back and
 * that format cannot, and last {@code <pad>}.
 */
public final class TokenizerJson {
  private static final String WORD = "[\\p{L}\\p{Nd}\\p{Nl}\\p{M}\\p{Cf}]";
  private static final String SYMBOL = "[^\\s\\p{L}\\p{Nd}\\p{Nl}\\p{M}\\p{Cf}￭]";

  // The reversible tokeniser's rules, as places where text is put in. W is a word's character.
  private static final String AFTER_SYMBOL =
      "(?<=S)(?=W)(?![\\p{M}\\p{Cf}])(?!(?<=\\d[.,:])\\d)"
          + "(?!(?<=W['’])(?i:s|re|ve|ll|d|m)(?!W))(?!(?<=W[nN]['’])[tT](?!W))";
  private static final String BEFORE_SYMBOL =
      "(?<=\\S)(?=S)(?!(?<=\\d)[.,:]\\d)(?!(?<=\\.)\\.)(?!(?<=-)-)(?!(?<=W[nN])['’][tT](?!W))"
          + "|(?<=W)(?=[nN]['’][tT](?!W))";

  private final Pieces pieces;
  private final boolean tokenized;
  private final Map<String, Integer> rows = new LinkedHashMap<>();
  private final List<int[]> idsOfRow = new ArrayList<>();

  /** The vocabulary must be Trellis's own BPE. */
  public TokenizerJson(Vocabulary vocabulary, boolean tokenized) {
    pieces = (Pieces) vocabulary.pieces();
    this.tokenized = tokenized;
    List<String> control = List.of(UNKNOWN, BEGIN, END);
    for (int id = 0; id < pieces.size(); id++) {
      String name = id < control.size() ? control.get(id) : name(id);
      // A piece that is spelled like a special token needs a name of its own.
      add(rows.containsKey(name) || name.equals(PAD) ? name + " " : name, new int[] {id});
    }
    List<String> symbols = new ArrayList<>();
    for (Bpe.Merge merge : pieces.bpe().merges()) {
      symbols.addAll(List.of(merge.left(), merge.right(), merge.result()));
    }
    rows.keySet().stream()
        .map(Symbols::text)
        .filter(text -> text.codePointCount(0, text.length()) == 1)
        .forEach(character -> symbols.addAll(List.of(character, character + END_OF_WORD)));
    for (String symbol : symbols) {
      if (!rows.containsKey(symbol) && !symbol.equals(PAD)) {
        add(symbol, pieces.idsOfSymbol(symbol));
      }
    }
    add(PAD, new int[0]);
  }

  private void add(String name, int[] ids) {
    rows.put(name, idsOfRow.size());
    idsOfRow.add(ids);
  }

  private String name(int id) {
    byte[] bytes = pieces.bytes(id);
    return bytes.length == 1 && bytes[0] < 0
        ? BytePieces.name(bytes[0])
        : new String(bytes, UTF_8) + (pieces.endsWord(id) ? END_OF_WORD : "");
  }

  /** For each of its tokens, our ids that spell it. */
  public List<int[]> idsOfRow() {
    return idsOfRow;
  }

  /** The tokeniser's files, by name. */
  public Map<String, byte[]> files() {
    Map<String, Object> settings =
        object(
            "tokenizer_class",
            "PreTrainedTokenizerFast",
            "unk_token",
            UNKNOWN,
            "eos_token",
            END,
            "pad_token",
            PAD,
            "model_input_names",
            List.of("input_ids", "attention_mask"),
            "clean_up_tokenization_spaces",
            false);
    return Map.of(
        TokenizerFiles.WHOLE, TokenizerFiles.toJson(tokenizer()),
        TokenizerFiles.SETTINGS, TokenizerFiles.toJson(settings));
  }

  private Map<String, Object> tokenizer() {
    List<Object> normalizers = new ArrayList<>(List.of(object("type", "NFC")));
    List<Object> decoders =
        new ArrayList<>(
            List.of(
                replace(END_OF_WORD + "$", " "),
                object("type", "ByteFallback"),
                object("type", "Fuse")));
    if (!tokenized) {
      normalizers.add(replace(spelledOut(AFTER_SYMBOL), "￭ "));
      normalizers.add(replace(spelledOut(BEFORE_SYMBOL), " ￭"));
      decoders.add(replace(" *￭[ ￭]*", ""));
    }
    decoders.add(replace(" +$", ""));
    List<Object> source =
        List.of(
            object("Sequence", object("id", "A", "type_id", 0)),
            object("SpecialToken", object("id", END, "type_id", 0)));
    return object(
        "version",
        "1.0",
        "added_tokens",
        Stream.of(UNKNOWN, END, PAD).map(this::special).toList(),
        "normalizer",
        object("type", "Sequence", "normalizers", normalizers),
        "pre_tokenizer",
        object("type", "WhitespaceSplit"),
        "post_processor",
        object(
            "type",
            "TemplateProcessing",
            "single",
            source,
            "pair",
            Stream.concat(
                    source.stream(), Stream.of(object("Sequence", object("id", "B", "type_id", 0))))
                .toList(),
            "special_tokens",
            object(END, object("id", END, "ids", List.of(Vocabulary.EOS), "tokens", List.of(END)))),
        "decoder",
        object("type", "Sequence", "decoders", decoders),
        "model",
        object(
            "type",
            "BPE",
            "unk_token",
            UNKNOWN,
            "end_of_word_suffix",
            END_OF_WORD,
            "byte_fallback",
            true,
            "vocab",
            rows,
            "merges",
            pieces.bpe().merges().stream().map(m -> List.of(m.left(), m.right())).toList()));
  }

  private static String spelledOut(String pattern) {
    return pattern.replace("W", WORD).replace("=S)", "=" + SYMBOL + ")");
  }

  private Map<String, Object> special(String name) {
    Map<String, Object> token =
        object("id", rows.getOrDefault(name, -1), "content", name, "special", true);
    List.of("single_word", "lstrip", "rstrip", "normalized").forEach(key -> token.put(key, false));
    return token;
  }

  private static Map<String, Object> replace(String pattern, String content) {
    return object("type", "Replace", "pattern", object("Regex", pattern), "content", content);
  }

  /** Keys and values by turns. */
  private static Map<String, Object> object(Object... fields) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < fields.length; i += 2) {
      object.put((String) fields[i], fields[i + 1]);
    }
    return object;
  }
}
