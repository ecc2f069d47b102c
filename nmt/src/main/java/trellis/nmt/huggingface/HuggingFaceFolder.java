package trellis.nmt.huggingface;

import static java.nio.charset.StandardCharsets.UTF_8;
import static trellis.nmt.checkpoint.LanguageTags.UNKNOWN;

import com.fasterxml.jackson.databind.JsonNode;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.kernels.TensorSource;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.OutputRules;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.checkpoint.Weights;
import trellis.nmt.families.Config;
import trellis.nmt.families.FairseqFamily;
import trellis.nmt.families.Families;
import trellis.nmt.families.Family;
import trellis.nmt.prompt.KnownPrompts;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;
import trellis.pipeline.corpus.Languages;
import trellis.runs.Checksums;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.TagScheme;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.Vocabulary;

/** Reads a Hugging Face model's folder as it is, for any of the {@link Families}. */
public final class HuggingFaceFolder {
  /** An export's vocabulary, where Transformers' own file could only come near it. */
  static final String OWN_VOCABULARY = "trellis-vocabulary.txt";

  /** Its corpus is not known, so outputs may be this much longer than usual. */
  private static final double LENGTH_RATIO = 1.5;

  private final Path folder;
  private final Config config;
  private final Family family;
  private final Config generation;
  private final Vocabulary vocabulary;
  private final int rows;
  private final int[] rowOfId;

  private HuggingFaceFolder(Path folder, boolean renumbered) {
    this.folder = folder;
    config = Families.textOf(Config.read(folder.resolve(Config.MODEL)));
    family = Families.of(config);
    Path settings = folder.resolve(Config.GENERATION);
    generation = Files.exists(settings) ? Config.read(settings) : config;
    rows = config.count("vocab_size");
    if (Files.exists(folder.resolve(OWN_VOCABULARY))) {
      vocabulary = Vocabulary.read(folder.resolve(OWN_VOCABULARY));
    } else {
      var tokenizer = PretrainedTokenizer.of(TokenizerFiles.in(folder));
      vocabulary =
          Vocabulary.of(
              renumbered && family instanceof FairseqFamily
                  ? ImportedPieces.inTrellisOrder(tokenizer, rows)
                  : ImportedPieces.of(tokenizer, rows));
    }
    rowOfId = vocabulary.imported().map(ImportedPieces::rowOfEachId).orElseGet(this::exportedRows);
  }

  /** Whether a folder holds such a model, and not a run. */
  public static boolean holdsModel(Path folder) {
    return Files.exists(folder.resolve(Config.MODEL)) && !RunFolder.holdsRun(folder);
  }

  /**
   * Refuses a damaged or unsupported model in one line. The weights are read when they are used.
   */
  public static Checkpoint open(Path folder, LanguageChoice languages) {
    return new HuggingFaceFolder(folder, /* renumbered= */ false).checkpoint(languages);
  }

  /** The same, with the ids that a fine-tuned run of format 1 gave its parent's tokens. */
  public static Checkpoint openRenumbered(Path folder, LanguageChoice languages) {
    return new HuggingFaceFolder(folder, /* renumbered= */ true).checkpoint(languages);
  }

  /** The export kept our ids, but starts from the row of padding that it added last. */
  private int[] exportedRows() {
    if (vocabulary.size() >= rows) {
      throw config.unsupported("it has fewer tokens than " + OWN_VOCABULARY);
    }
    int[] same = IntStream.range(0, vocabulary.size()).toArray();
    same[Vocabulary.BOS] = rows - 1;
    return same;
  }

  private Checkpoint checkpoint(LanguageChoice asked) {
    WeightFiles files = WeightFiles.in(folder);
    ModelSettings settings = ModelSettings.of(completed(files));
    ModelShape shape = settings.shape();
    Config own = config.child(Config.OWN);
    Languages languages = languages(own);
    int positions =
        Math.min(
            shape.maxPositions(), config.count("max_position_embeddings", shape.maxPositions()));
    return new Checkpoint(
        folder,
        new ModelSpec(
            settings,
            null,
            own.count("longest_source", positions - 2),
            own.number("length_ratio", LENGTH_RATIO),
            positions - 1,
            rules(shape, positions)),
        codec(shape, languages, asked),
        new ImportedWeights(folder, files, family, shape, rowOfId, rows),
        null,
        search(shape),
        null);
  }

  /** The prompt goes among the tokeniser's files, so that a fine-tuned run keeps it. */
  private TextCodec codec(ModelShape shape, Languages stored, LanguageChoice asked) {
    ImportedPieces pieces = vocabulary.imported().orElse(null);
    if (pieces == null
        || pieces.renumbered()
        || asked.prompt() != null
        || pieces.tokenizer().files().prompt().isPresent()) {
      return TextCodec.of(vocabulary, stored, asked);
    }
    var known = new KnownPrompts(folder, config.fields());
    String source = asked.source() != null ? asked.source() : known.onlySource().orElse(null);
    Vocabulary prompted =
        known
            .prompt(pieces.tokenizer(), shape.isLanguageModel(), source, asked.target())
            .map(
                text -> Vocabulary.of(ImportedPieces.of(pieces.tokenizer().withPrompt(text), rows)))
            .orElse(vocabulary);
    return TextCodec.of(prompted, stored, new LanguageChoice(source, asked.target()));
  }

  /** Refuses languages that a model was never taught to translate, where its config tells. */
  public static void requireTaught(Path folder, LanguageChoice asked) {
    if (asked.prompt() == null) {
      new KnownPrompts(folder, Config.read(folder.resolve(Config.MODEL)).fields())
          .requireTaught(asked.source(), asked.target());
    }
  }

  /** Its config, with our ids for its special tokens, and what only its other files tell. */
  private Config completed(WeightFiles files) {
    Config whole = config;
    for (String name : List.of("decoder_start_token_id", "bos_token_id", "pad_token_id")) {
      Config from = generation.has(name) ? generation : config;
      boolean usable =
          name.startsWith("decoder")
              ? from.has(name)
              : idOfRow(from.fields().path(name).asInt(-2)) >= 0;
      whole = usable ? whole.with(name, idOf(name)) : whole.without(name);
    }
    // A chat model's turn may end with a token that only one of its three files names.
    List<Integer> ends = new ArrayList<>();
    for (Config from : List.of(generation, config)) {
      from.counts("eos_token_id").forEach(row -> ends.add(requireId(from, "eos_token_id", row)));
    }
    int ofTokenizer =
        vocabulary
            .imported()
            .map(
                pieces ->
                    pieces.id(
                        pieces
                            .tokenizer()
                            .roles()
                            .getOrDefault("eos_token", PretrainedTokenizer.END)))
            .orElse(Vocabulary.EOS);
    ModelShape usual = Families.shape(ends.isEmpty() ? whole : whole.with("eos_token_id", ends));
    if (ofTokenizer >= 0 && !usual.isLanguageModel() && usual.ids().end() != ofTokenizer) {
      throw config.unsupported("its eos_token_id is not its tokeniser's </s>");
    }
    whole =
        whole.with(
            "eos_token_id",
            Stream.concat(usual.ids().ends().stream(), Stream.of(ofTokenizer))
                .filter(id -> id >= 0)
                .distinct()
                .toList());
    boolean mayStore = usual.decoder().positions().equals(new PositionSpec.Sinusoids(false));
    return mayStore
            && files.use(tensors -> new ImportedTensors(folder, tensors).hasOwnPositions(usual))
        ? whole.with(Config.STORED_POSITIONS, true)
        : whole;
  }

  /** Those that an export recorded, or else that the tokeniser's or the search's settings name. */
  private Languages languages(Config own) {
    if (own.has("source_lang")) {
      return new Languages(
          own.fields().path("source_lang").asText(),
          own.fields().path("target_lang").asText(),
          own.fields().path("tokenized").asBoolean());
    }
    ImportedPieces pieces =
        vocabulary.imported().orElseThrow(() -> config.unsupported("it names no languages"));
    PretrainedTokenizer tokenizer = pieces.tokenizer();
    String target = tokenizer.tags().size() > 1 ? "" : tokenizer.language("target_lang");
    String source = tokenizer.language("source_lang");
    if (generation.has("forced_bos_token_id")) {
      int forced = idOf("forced_bos_token_id");
      boolean begins =
          tokenizer.scheme() == TagScheme.NONE && forced == pieces.id(PretrainedTokenizer.BEGIN);
      target =
          tokenizer.tags().stream()
              .filter(tag -> pieces.id(tag) == forced && tokenizer.scheme() != TagScheme.MARIAN)
              .map(tokenizer.scheme()::languageOf)
              .findAny()
              .orElse("");
      if (target.isEmpty() && !begins) {
        throw generation.unsupported("its forced_bos_token_id is neither <s> nor a language");
      }
    }
    return new Languages(known(source), known(target), /* tokenized= */ false);
  }

  private static String known(String language) {
    return language.isEmpty() ? UNKNOWN : language;
  }

  private SearchSettings search(ModelShape shape) {
    try {
      return new SearchSettings(
          generation.count(
              "num_beams", shape.isLanguageModel() ? 1 : SearchSettings.DEFAULT.beam()),
          1,
          (float) generation.number("length_penalty", 1));
    } catch (InputException e) {
      throw generation.unsupported("in Trellis's terms, " + e.getMessage());
    }
  }

  private OutputRules rules(ModelShape shape, int positions) {
    // Transformers' max_length counts the decoder's first token, and may leave no room for the end.
    int most = generation.count("max_new_tokens", generation.count("max_length", 1) - 1);
    if (most > 0 && !generation.has("forced_eos_token_id")) {
      most = Math.min(most, positions) + 1;
    }
    int least =
        generation.has("min_new_tokens")
            ? generation.count("min_new_tokens") + 1
            : generation.count("min_length", 1);
    List<int[]> barred = new ArrayList<>();
    for (String name : List.of("bad_words_ids", "suppress_tokens")) {
      for (JsonNode phrase : generation.fields().path(name)) {
        List<Integer> ids = new ArrayList<>();
        for (JsonNode row : phrase.isArray() ? phrase : List.of(phrase)) {
          ids.add(idOfRow(generation.count(name, row)));
        }
        if (!ids.isEmpty() && ids.stream().allMatch(id -> standsForText(id, shape.ids()))) {
          barred.add(ids.stream().mapToInt(id -> id).toArray());
        }
      }
    }
    return new OutputRules(
        Math.clamp(least, 1, shape.maxPositions()),
        Math.clamp(most, 0, Math.max(positions, 1)),
        barred,
        // Marian itself has no <pad>: its ports add one, which must take no share of the softmax.
        family.modelType().equals("marian") && shape.ids().pad() >= 0
            ? List.of(shape.ids().pad())
            : List.of(),
        generation.count("no_repeat_ngram_size", 0),
        !family.modelType().equals("bart") || generation.has("forced_bos_token_id"));
  }

  /** A search never writes the other ids, or must be free to end with them. */
  private boolean standsForText(int id, SpecialIds special) {
    boolean control = vocabulary.imported().isEmpty() && id <= Vocabulary.EOS;
    return id >= 0 && !control && id != special.pad() && !special.ends().contains(id);
  }

  /** Our id of a token that a setting names. */
  private int idOf(String setting) {
    Config from = generation.has(setting) ? generation : config;
    return requireId(from, setting, from.count(setting));
  }

  private int requireId(Config from, String setting, int row) {
    if (idOfRow(row) < 0) {
      throw from.unsupported("its " + setting + " lies outside its vocabulary");
    }
    return idOfRow(row);
  }

  private int idOfRow(int row) {
    return row < 0 ? -1 : IntArrayList.wrap(rowOfId).indexOf(row);
  }

  @SuppressWarnings("ArrayRecordComponent")
  private record ImportedWeights(
      Path folder, WeightFiles files, Family family, ModelShape shape, int[] rowOfId, int rows)
      implements Weights {
    @Override
    public void use(Consumer<Map<String, ? extends TensorSource>> work) {
      files.use(
          theirs -> {
            work.accept(new ImportedTensors(folder, theirs).ours(family, shape, rowOfId, rows));
            return theirs;
          });
    }

    @Override
    public String checksum() {
      return Checksums.of(
          files.paths().stream().map(Checksums::of).collect(Collectors.joining()).getBytes(UTF_8));
    }

    @Override
    public String toString() {
      return folder.toString();
    }
  }
}
