package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;
import static trellis.text.pretrained.PretrainedTokenizer.UNKNOWN;
import static trellis.text.pretrained.TokenizerFiles.JOINT_MODEL;
import static trellis.text.pretrained.TokenizerFiles.MERGES;
import static trellis.text.pretrained.TokenizerFiles.SOURCE_MODEL;
import static trellis.text.pretrained.TokenizerFiles.TARGET_MODEL;
import static trellis.text.pretrained.TokenizerFiles.VOCABULARY;
import static trellis.text.pretrained.TokenizerFiles.WHOLE;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.pretrained.PretrainedTokenizer.Scheme;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;

/** Makes a tokeniser of its files, as each version of Transformers has saved them. */
final class TokenizerReader {
  /** M2M100's ids for languages follow its vocabulary in these orders, which no file need give. */
  private static final Map<String, String> M2M100_LANGUAGES =
      Map.of(
          "m2m100",
          """
          af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl
          gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml
          mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th
          tl tn tr uk ur uz vi wo xh yi yo zh zu\
          """,
          "wmt21",
          "en ha is ja cs ru zh de");

  private final TokenizerFiles files;
  private final JsonNode settings;
  private final Map<String, Integer> ids = new HashMap<>();
  private final Set<String> special = new HashSet<>(List.of(BEGIN, PAD, END, UNKNOWN, "<mask>"));

  TokenizerReader(TokenizerFiles files) {
    this.files = files;
    settings = files.json(TokenizerFiles.SETTINGS);
  }

  PretrainedTokenizer read() {
    if (files.has(SOURCE_MODEL) || files.has(TARGET_MODEL)) {
      return marian();
    }
    if (files.has(MERGES)) {
      ids.putAll(files.ids(VOCABULARY));
      return byteLevel(
          new String(files.bytes(MERGES), UTF_8)
              .lines()
              .filter(l -> !l.startsWith("#version"))
              .toList());
    }
    if (files.has(JOINT_MODEL) && files.has(VOCABULARY)) {
      return m2m100();
    }
    if (!files.has(JOINT_MODEL) && !files.has(WHOLE)) {
      throw new InputException(
          "%s lacks its tokeniser: it has none of %s, %s, %s and %s"
              .formatted(files.origin(), SOURCE_MODEL, JOINT_MODEL, MERGES, WHOLE));
    }
    JsonNode whole = files.json(WHOLE);
    if (!whole.path("pre_tokenizer").path("type").asText().equals("ByteLevel")) {
      return nllb(whole);
    }
    addIds(whole.path("model").path("vocab"));
    whole.path("added_tokens").forEach(token -> addToken(token, id(token.path("id"))));
    List<String> merges = new ArrayList<>();
    for (JsonNode merge : whole.path("model").path("merges")) {
      merges.add(
          merge.isArray() ? merge.path(0).asText() + " " + merge.path(1).asText() : merge.asText());
    }
    return byteLevel(merges);
  }

  private PretrainedTokenizer marian() {
    if (settings.path("separate_vocabs").asBoolean()) {
      throw unsupported("has a vocabulary for each language");
    }
    ids.putAll(files.ids(VOCABULARY));
    files.bytes(TARGET_MODEL); // Is missed now, although only prefixes and training parse it.
    Segmenter source = sentencePiece(SOURCE_MODEL);
    return finish(Scheme.MARIAN, source, () -> sentencePiece(TARGET_MODEL));
  }

  private PretrainedTokenizer byteLevel(List<String> merges) {
    var bpe = new ByteLevelBpe(merges, settings.path("add_prefix_space").asBoolean());
    return finish(Scheme.BART, bpe, () -> bpe);
  }

  private PretrainedTokenizer m2m100() {
    String languages = M2M100_LANGUAGES.get(settings.path("language_codes").asText("m2m100"));
    if (languages == null) {
      throw unsupported("has an unknown set of languages");
    }
    ids.putAll(files.ids(VOCABULARY));
    languages
        .lines()
        .flatMap(line -> List.of(line.split(" ", -1)).stream())
        .forEach(code -> ids.putIfAbsent("__" + code + "__", ids.size()));
    Segmenter both = sentencePiece(JOINT_MODEL);
    return finish(Scheme.M2M100, both, () -> both);
  }

  private PretrainedTokenizer nllb(JsonNode whole) {
    if (settings.path("legacy_behaviour").asBoolean()) {
      throw unsupported("puts the language last (legacy_behaviour)");
    }
    Segmenter both;
    if (files.has(JOINT_MODEL)) {
      List.of(BEGIN, PAD, END, UNKNOWN).forEach(name -> ids.put(name, ids.size()));
      SentencePieceModel model = files.parse(JOINT_MODEL, SentencePieceModel::parse);
      model.pieces().forEach(piece -> ids.putIfAbsent(piece.text(), ids.size()));
      both = files.parse(JOINT_MODEL, _ -> new SentencePiece(model));
    } else if (whole.path("model").path("type").asText().equals("BPE")) {
      addIds(whole.path("model").path("vocab"));
      both = files.parse(WHOLE, _ -> new SentencePiece(convertedBack(whole)));
    } else {
      throw unsupported("is not BPE");
    }
    whole.path("added_tokens").forEach(token -> addToken(token, id(token.path("id"))));
    if (!files.has(WHOLE)) {
      for (JsonNode listed : List.of(files.json(TokenizerFiles.SPECIAL_TOKENS), settings)) {
        for (JsonNode token : listed.path("additional_special_tokens")) {
          ids.putIfAbsent(token.path("content").asText(token.asText()), ids.size());
        }
      }
    }
    return finish(Scheme.NLLB, both, () -> both);
  }

  /** The SentencePiece model that a tokenizer.json was made from, where low ids merge first. */
  private SentencePieceModel convertedBack(JsonNode whole) {
    List<Piece> pieces = new ArrayList<>();
    ids.forEach(
        (name, id) -> {
          if (!special.contains(name) && !Scheme.NLLB.isTag(name)) {
            pieces.add(new Piece(name, -id, Kind.NORMAL));
          }
        });
    String map = whole.path("normalizer").findPath("precompiled_charsmap").asText("");
    return new SentencePieceModel(
        pieces,
        /* unigram= */ false,
        /* byteFallback= */ false,
        Base64.getDecoder().decode(map),
        /* addsSpace= */ true,
        /* trimsSpaces= */ true);
  }

  private void addIds(JsonNode vocabulary) {
    vocabulary.properties().forEach(entry -> ids.put(entry.getKey(), id(entry.getValue())));
  }

  /** A token that was added after training. Only a tag or a special one, which text never holds. */
  private void addToken(JsonNode token, int id) {
    addToken(token.path("content").asText(), id, token.path("special").asBoolean(true));
  }

  private void addToken(String name, int id, boolean isSpecial) {
    if (Stream.of(Scheme.values()).anyMatch(scheme -> scheme.isTag(name))) {
      ids.putIfAbsent(name, id);
    } else if (!isSpecial && !ids.containsKey(name) && !special.contains(name)) {
      throw unsupported("has had words added to it, such as '" + name + "'");
    }
  }

  private static int id(JsonNode number) {
    return number.isInt() ? number.intValue() : -1;
  }

  private Segmenter sentencePiece(String name) {
    return files.parse(name, bytes -> new SentencePiece(SentencePieceModel.parse(bytes)));
  }

  private PretrainedTokenizer finish(Scheme scheme, Segmenter source, Supplier<Segmenter> target) {
    JsonNode added = settings.path("added_tokens_decoder");
    added
        .properties()
        .forEach(
            e ->
                addToken(
                    e.getValue(),
                    e.getKey().matches("\\d{1,9}") ? Integer.parseInt(e.getKey()) : -1));
    if (added.isMissingNode() && files.has(TokenizerFiles.ADDED_TOKENS)) {
      files.ids(TokenizerFiles.ADDED_TOKENS).forEach((name, id) -> addToken(name, id, false));
    }
    for (String name : List.of(PAD, END, UNKNOWN, scheme == Scheme.MARIAN ? END : BEGIN)) {
      if (!ids.containsKey(name)) {
        throw new InputException(files.origin() + " is damaged: its vocabulary lacks " + name);
      }
    }
    return new PretrainedTokenizer(files, settings, scheme, ids, special, source, target);
  }

  private InputException unsupported(String how) {
    return new InputException(files.origin() + " is not supported: its tokeniser " + how);
  }
}
