package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;
import static trellis.text.pretrained.PretrainedTokenizer.UNKNOWN;
import static trellis.text.pretrained.TokenTable.NONE;
import static trellis.text.pretrained.TokenizerFiles.JOINT_MODEL;
import static trellis.text.pretrained.TokenizerFiles.LLAMA_MODEL;
import static trellis.text.pretrained.TokenizerFiles.MERGES;
import static trellis.text.pretrained.TokenizerFiles.SOURCE_MODEL;
import static trellis.text.pretrained.TokenizerFiles.T5_MODEL;
import static trellis.text.pretrained.TokenizerFiles.TARGET_MODEL;
import static trellis.text.pretrained.TokenizerFiles.VOCABULARY;
import static trellis.text.pretrained.TokenizerFiles.WHOLE;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.WordCache;
import trellis.text.pretrained.PretrainedTokenizer.Parts;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;

/**
 * Makes a tokeniser of its files. Marian, M2M100 and NLLB were trained with SentencePiece, so their
 * models come first. Any other follows its tokenizer.json, if it has one.
 */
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

  /** The special tokens of fairseq's models and Marian's, whether or not a file says so. */
  private static final List<String> USUAL = List.of(BEGIN, PAD, END, UNKNOWN, "<mask>");

  private final TokenizerFiles files;
  private final TokenizerSettings settings;

  TokenizerReader(TokenizerFiles files) {
    this.files = files;
    settings = new TokenizerSettings(files);
  }

  PretrainedTokenizer read() {
    try {
      if (files.has(SOURCE_MODEL) || files.has(TARGET_MODEL)) {
        return marian();
      } else if (files.has(JOINT_MODEL)) {
        return files.has(VOCABULARY) ? m2m100() : nllb();
      } else if (files.has(WHOLE)) {
        return files.parse(WHOLE, bytes -> declared(new TokenizerDeclaration(bytes)));
      } else if (files.has(T5_MODEL) || files.has(LLAMA_MODEL)) {
        return plainSentencePiece(files.has(T5_MODEL) ? T5_MODEL : LLAMA_MODEL);
      } else if (files.has(MERGES)) {
        return vocabularyAndMerges();
      }
    } catch (IllegalArgumentException e) {
      throw damaged(e);
    }
    throw new InputException(
        "%s lacks its tokeniser: it has none of %s"
            .formatted(
                files.origin(),
                String.join(
                    ", ", WHOLE, SOURCE_MODEL, JOINT_MODEL, T5_MODEL, LLAMA_MODEL, MERGES)));
  }

  private PretrainedTokenizer declared(TokenizerDeclaration file) {
    var tokens = new TokenTable(file.ids());
    List<AddedToken> declared = file.addedTokens();
    boolean nllb = declared.stream().anyMatch(token -> TagScheme.NLLB.isTag(token.content()));
    TagScheme scheme = nllb ? TagScheme.NLLB : madladOrNone(tokens, declared);
    List<String> implied =
        file.unknown() == NONE ? List.of() : List.of(tokens.name(file.unknown()));
    var added = new AddedTokens(tokens, settings, scheme, declared, implied);
    Segmenter words = PreTokenizers.of(file.fields(), cached(file.model(tokens)));
    if (settings.get("tokenizer_class").asText().startsWith("T5Tokenizer")) {
      // As SentencePiece did in training, and as Transformers does whatever the file declares.
      words = PreTokenizers.atWhitespace(words);
    }
    Segmenter text = added.roundWords(Normalizers.of(file.fields()), words);
    if (nllb) {
      requireLanguageFirst();
    }
    // NLLB's post-processor holds whichever language the file was last saved with.
    Frame frame = nllb ? endOnly(tokens) : file.frame();
    return finish(
        scheme,
        new Parts(
            tokens,
            added.added(),
            added.controls(),
            file.unknown(),
            text,
            text,
            Spelling.of(file.fields()),
            frame));
  }

  private static TagScheme madladOrNone(TokenTable tokens, List<AddedToken> declared) {
    boolean tagged =
        tokens.id("<2en>") != NONE || declared.stream().anyMatch(t -> t.content().equals("<2en>"));
    return tagged ? TagScheme.MADLAD : TagScheme.NONE;
  }

  /** GPT-2's and BART's files from before tokenizer.json, which do not say how words are cut. */
  private PretrainedTokenizer vocabularyAndMerges() {
    String kind = settings.get("tokenizer_class").asText("Bart");
    if (Stream.of("Bart", "Roberta", "GPT2").noneMatch(kind::startsWith)) {
      throw unsupported("is a " + kind + " without its " + WHOLE);
    }
    boolean bart = !kind.startsWith("GPT2");
    var tokens = new TokenTable(files.ids(VOCABULARY));
    var added =
        new AddedTokens(tokens, settings, TagScheme.NONE, List.of(), bart ? USUAL : List.of());
    List<String> merges = new ArrayList<>();
    new String(files.bytes(MERGES), UTF_8)
        .lines()
        .filter(line -> !line.isEmpty() && !line.startsWith("#version"))
        .forEach(line -> TokenizerDeclaration.addMerge(line, merges));
    int unknown = bart ? required(tokens, UNKNOWN) : NONE;
    var bpe = new RankedBpe(tokens, merges, new RankedBpe.Unknowns(false, unknown, false), false);
    boolean addsSpace = settings.get("add_prefix_space").asBoolean();
    Segmenter text =
        added.roundWords(
            UnaryOperator.identity(),
            PreTokenizers.byteLevel(addsSpace, true, cached(bpe::encode)));
    Frame frame =
        bart
            ? new Frame(List.of(required(tokens, BEGIN)), List.of(required(tokens, END)))
            : new Frame(List.of(), List.of());
    return finish(
        TagScheme.NONE,
        new Parts(
            tokens,
            added.added(),
            added.controls(),
            unknown,
            text,
            text,
            Spelling.BYTE_LEVEL,
            frame));
  }

  private static Segmenter cached(Function<String, int[]> model) {
    var cache = new WordCache<>(model);
    return (word, _, ids) -> ids.addElements(ids.size(), cache.get(word));
  }

  private PretrainedTokenizer marian() {
    if (settings.get("separate_vocabs").asBoolean()) {
      throw unsupported("has a vocabulary for each language");
    }
    var tokens = new TokenTable(files.ids(VOCABULARY));
    files.bytes(TARGET_MODEL); // Is missed now, although only prefixes and training parse it.
    required(tokens, PAD);
    return sentencePiece(TagScheme.MARIAN, tokens, model(SOURCE_MODEL), USUAL, endOnly(tokens));
  }

  private PretrainedTokenizer m2m100() {
    String languages = M2M100_LANGUAGES.get(settings.get("language_codes").asText("m2m100"));
    if (languages == null) {
      throw unsupported("has an unknown set of languages");
    }
    var tokens = new TokenTable(files.ids(VOCABULARY));
    for (String code : languages.split("\\s", -1)) {
      tokens.add("__" + code + "__", tokens.size());
    }
    return sentencePiece(TagScheme.M2M100, tokens, model(JOINT_MODEL), USUAL, endOnly(tokens));
  }

  /** Its ids are SentencePiece's, after fairseq's four special tokens. */
  private PretrainedTokenizer nllb() {
    requireLanguageFirst();
    SentencePieceModel model = model(JOINT_MODEL);
    var tokens = new TokenTable(HashMap.newHashMap(model.pieces().size()));
    List.of(BEGIN, PAD, END, UNKNOWN).forEach(name -> tokens.add(name, tokens.size()));
    model.pieces().forEach(piece -> tokens.add(piece.text(), tokens.size()));
    if (files.has(WHOLE)) {
      files.parse(WHOLE, TokenizerDeclaration::new).addedTokens().stream()
          .filter(token -> TagScheme.NLLB.isTag(token.content()))
          .forEach(token -> tokens.add(token.content(), token.id()));
    } else {
      settings.otherSpecialTokens().forEach(name -> tokens.add(name, tokens.size()));
    }
    return sentencePiece(TagScheme.NLLB, tokens, model, USUAL, endOnly(tokens));
  }

  private void requireLanguageFirst() {
    if (settings.get("legacy_behaviour").asBoolean()) {
      throw unsupported("puts the language last (legacy_behaviour)");
    }
  }

  /** T5's and Llama's, whose ids are SentencePiece's own. */
  private PretrainedTokenizer plainSentencePiece(String name) {
    SentencePieceModel model = model(name);
    var tokens = new TokenTable(HashMap.newHashMap(model.pieces().size()));
    List<String> special = new ArrayList<>();
    for (int id = 0; id < model.pieces().size(); id++) {
      Piece piece = model.pieces().get(id);
      tokens.add(piece.text(), id);
      if (piece.kind() == Kind.CONTROL || piece.kind() == Kind.UNKNOWN) {
        special.add(piece.text());
      }
    }
    boolean t5 = name.equals(T5_MODEL);
    var frame =
        new Frame(
            settings.get("add_bos_token").asBoolean(!t5)
                ? List.of(required(tokens, settings.roles().getOrDefault("bos_token", BEGIN)))
                : List.of(),
            settings.get("add_eos_token").asBoolean(t5)
                ? List.of(required(tokens, settings.roles().getOrDefault("eos_token", END)))
                : List.of());
    return sentencePiece(madladOrNone(tokens, List.of()), tokens, model, special, frame);
  }

  private PretrainedTokenizer sentencePiece(
      TagScheme scheme,
      TokenTable tokens,
      SentencePieceModel model,
      Collection<String> special,
      Frame frame) {
    int unknown = required(tokens, UNKNOWN);
    int pieces = tokens.size();
    var added = new AddedTokens(tokens, settings, scheme, List.of(), special);
    // The model itself finds those that it has as pieces.
    List<AddedToken> words = added.words().stream().filter(word -> word.id() >= pieces).toList();
    Segmenter source = new TokenFinder(words, segmenter(model, tokens, unknown));
    Map<String, Segmenter> parsed = new ConcurrentHashMap<>();
    Segmenter target =
        (text, first, ids) ->
            parsed
                .computeIfAbsent(TARGET_MODEL, name -> segmenter(model(name), tokens, unknown))
                .encode(text, first, ids);
    return finish(
        scheme,
        new Parts(
            tokens,
            added.added(),
            added.controls(),
            unknown,
            source,
            scheme == TagScheme.MARIAN ? new TokenFinder(words, target) : source,
            Spelling.of(model),
            frame));
  }

  private SentencePieceModel model(String name) {
    return files.parse(name, SentencePieceModel::parse);
  }

  private Segmenter segmenter(SentencePieceModel model, TokenTable tokens, int unknown) {
    SentencePiece pieces;
    try {
      pieces =
          new SentencePiece(
              model.withControls(name -> tokens.id(name) != NONE && tokens.textId(name) == NONE));
    } catch (IllegalArgumentException e) {
      throw damaged(e);
    }
    // Unless Transformers is told otherwise, text after a control token gets a space too.
    boolean legacy = settings.get("legacy").asBoolean(!files.has(LLAMA_MODEL));
    return (text, first, ids) -> {
      for (String piece : pieces.segment(text, first || legacy)) {
        int id = tokens.textId(piece);
        ids.add(id == NONE ? unknown : id);
      }
    };
  }

  private Frame endOnly(TokenTable tokens) {
    return new Frame(List.of(), List.of(required(tokens, END)));
  }

  private int required(TokenTable tokens, String name) {
    if (tokens.id(name) == NONE) {
      throw new InputException(files.origin() + " is damaged: its vocabulary lacks " + name);
    }
    return tokens.id(name);
  }

  private PretrainedTokenizer finish(TagScheme scheme, Parts parts) {
    if (Stream.concat(parts.frame().before().stream(), parts.frame().after().stream())
        .anyMatch(id -> id < 0 || id >= parts.tokens().size())) {
      throw new IllegalArgumentException("its post_processor adds an id that it lacks");
    }
    return new PretrainedTokenizer(files, settings, scheme, parts);
  }

  private InputException damaged(IllegalArgumentException cause) {
    return new InputException(
        files.origin()
            + " has a damaged tokeniser: "
            + TokenizerFiles.inOneLine(cause.getMessage()));
  }

  private InputException unsupported(String how) {
    return new InputException(files.origin() + " is not supported: its tokeniser " + how);
  }
}
