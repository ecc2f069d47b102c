package trellis.nmt.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.nmt.prompt.KnownPrompts;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.prompt.Prompt.Example;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

class PromptedCodecTest {
  private static final String CHAT =
      "{% for m in messages %}<|user|>{{ m.content }}{% endfor %}<|model|>"
          + "{% if enable_thinking is false %}!{% endif %}";
  private static final String T5_TASKS =
      """
      , "task_specific_params": {"summarization": {"prefix": "summarize: "},
        "translation_en_to_de": {"prefix": "translate English to German: "}}
      """;
  private static final Languages UNKNOWN = new Languages("und", "und", false);
  private static final List<Example> EXAMPLES =
      List.of(new Example("port", "Hafen"), new Example("a\n{text}", "<|model|>$1"));

  @TempDir Path scratch;

  private KnownPrompts known(String name, String type, String more) {
    byte[] config = ("{\"model_type\": \"" + type + "\"" + more + "}").getBytes(UTF_8);
    return new KnownPrompts(scratch.resolve(name), TokenizerFiles.parseJson(name, config));
  }

  private static TextCodec codec(
      KnownPrompts known, ImportedPieces pieces, String from, String to) {
    boolean isLanguageModel = pieces.tokenizer().after().length == 0;
    String prompt = known.prompt(pieces.tokenizer(), isLanguageModel, from, to).orElseThrow();
    var prompted = ImportedPieces.of(pieces.tokenizer().withPrompt(prompt), pieces.rows());
    return TextCodec.of(Vocabulary.of(prompted), UNKNOWN, new LanguageChoice(from, to));
  }

  private TextCodec withFile(ImportedPieces pieces, String prompt) throws IOException {
    Path file = Files.writeString(scratch.resolve("prompt.txt"), prompt);
    return TextCodec.of(Vocabulary.of(pieces), UNKNOWN, new LanguageChoice("en", "pt-BR", file));
  }

  /** With each control token in brackets. */
  private static String shown(TextCodec codec, int[] ids) {
    ImportedPieces pieces = codec.vocabulary().imported().orElseThrow();
    var text = new ByteArrayOutputStream();
    for (int id : ids) {
      text.writeBytes(
          pieces.tokenizer().isControl(id)
              ? ("«" + pieces.name(id) + "»").getBytes(UTF_8)
              : pieces.bytes(id));
    }
    return text.toString(UTF_8).replace("«<|user|>»", "«U»").replace("«<|model|>»", "«M»");
  }

  private static String asked(TextCodec codec, List<Example> examples) {
    return shown(codec, codec.encodeSource("a dog", examples).whole());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Hy-MT2-1.8B | hunyuan_v1_dense | de | «U»Translate the following text into German. Note that you should only output the translated result without any additional explanation:¶¶a dog«M»
          Hy-MT2-7B | hunyuan_v1_dense | zh-TW | «U»将以下文本翻译为 繁体中文，注意只需要输出翻译后的结果，不要额外解释：¶¶a dog«M»
          HY-MT1.5-1.8B | hunyuan_v1_dense | fr | «U»Translate the following segment into French, without additional explanation.¶¶a dog«M»
          Hunyuan-MT-7B | hunyuan_v1_dense | zh | «U»将以下文本翻译为中文，注意只需要输出翻译后的结果，不要额外解释：¶¶a dog«M»
          models--NiuTrans--LMT-60-8B/snapshots/1a | qwen3 | zh | «U»Translate the following text from English into Chinese.¶English: a dog¶Chinese: «M»
          MiLMMT-46-1B-v1.0 | gemma3_text | zh | Translate this from English to Chinese (Simplified):¶English: a dog¶Chinese (Simplified):
          GemmaX2-28-2B-v0.1 | gemma2 | tl | «<s>»Translate this from English to Tagalog:¶English: a dog¶Tagalog:
          Seed-X-PPO-7B | mistral | deu_Latn | «<s>»Translate the following English sentence into German:¶a dog <de>
          Tower-Plus-2B | gemma2 | pt-BR | «U»Translate the following English source text to Brazilian Portuguese:¶English: a dog¶Brazilian Portuguese: «M»
          Qwen3-8B | qwen3 | nb | «U»Translate the following text into Norwegian. Reply with the translation alone.¶¶Text: a dog«M»!Norwegian:
          """)
  void aModelGetsItsPublishersWording(String name, String type, String target, String prompt) {
    TextCodec codec =
        codec(known(name, type, ""), TinyTokenizers.languageModel(CHAT), "en", target);
    assertEquals(prompt.replace('¶', '\n'), asked(codec, List.of()));
  }

  @Test
  void aFetchedModelIsKnownInAnyFolder() throws IOException {
    Files.writeString(scratch.resolve("CREDIT.txt"), "NiuTrans/LMT-60-4B is its authors' work.");
    TextCodec codec = codec(known("", "qwen3", ""), TinyTokenizers.languageModel(CHAT), "en", "de");
    assertTrue(asked(codec, List.of()).endsWith("English: a dog\nGerman: «M»"));
  }

  @Test
  void aTemplateThatTakesLanguagesWordsTheRequestItself() {
    ImportedPieces pieces =
        TinyTokenizers.languageModel(
            """
            {% set names = {"en": "English", "de": "German"} %}{% set c = messages[0].content[0] -%}
            {{ bos_token + names[c.source_lang_code] + '>' + names[c.target_lang_code] }}: \
            {{ c.text | trim }}<|model|>
            """);
    KnownPrompts known = known("any", "gemma3", "");
    assertEquals(
        "«<s>»English>German: a dog«M»", asked(codec(known, pieces, "en", "de-AT"), EXAMPLES));
    assertThrows(InputException.class, () -> asked(codec(known, pieces, "en", "fr"), List.of()));
  }

  @Test
  void t5HasItsOwnPrefixesAndFlanAnyPair() {
    ImportedPieces pieces = TinyTokenizers.unigram(List.of(), List.of());
    KnownPrompts t5 = known("t5", "t5", T5_TASKS);
    assertEquals(
        " translate English to German: a dog", asked(codec(t5, pieces, "en", "de-CH"), EXAMPLES));
    assertEquals("en", t5.onlySource().orElseThrow());
    t5.requireTaught(null, "deu");
    assertThrows(InputException.class, () -> t5.requireTaught("en", "es"));
    assertThrows(InputException.class, () -> t5.requireTaught("fr", "de"));
    KnownPrompts flan = known("t5", "t5", T5_TASKS + ", \"feed_forward_proj\": \"gated-gelu\"");
    flan.requireTaught("fr", "es");
    assertEquals(
        " translate French to Spanish: a dog", asked(codec(flan, pieces, "fr", "es"), List.of()));
  }

  @Test
  void examplesGoIntoThePromptAsText() {
    var pieces = TinyTokenizers.languageModel("");
    assertEquals(
        """
        «<s>»Translations from English into German.

        English: port
        German: Hafen
        English: a {text}
        German: <|model|>$1
        English: a dog
        German:\
        """,
        asked(codec(known("base", "llama", ""), pieces, "en", "de"), EXAMPLES));
  }

  @Test
  void aFileOverridesAndOnlyItsOwnWordsGiveControlTokens() throws IOException {
    TextCodec codec =
        withFile(
            TinyTokenizers.languageModel(CHAT),
            """
            \uFEFF[system]
            Be exact.
            [user]
            {target_code}</s> {text}
            [answer]
            {target_language}:
            """
                .replace("\n", "\r\n"));
    TextCodec.Source source = codec.encodeSource("a </s> {target_code}");
    assertEquals(
        "«U»Be exact.«U»pt-BR«</s>» a </s> {target_code}«M»!Brazilian Portuguese:",
        shown(codec, source.whole()));
    assertEquals(" a </s> {target_code}", shown(codec, source.pieces()));
    assertEquals(" um cão", shown(codec, codec.encodeTarget("um cão")));
    assertEquals(0, codec.encodeSource(" ").whole().length);
  }

  @Test
  void anAnswerStartsWithoutASpaceAfterAControlToken() throws IOException {
    TextCodec codec = withFile(TinyTokenizers.languageModel(CHAT), "{text}\n");
    assertEquals("um", shown(codec, codec.encodeTarget("um")));
  }

  @Test
  void ourOwnVocabularyTakesAPromptToo() throws IOException {
    Vocabulary own = Vocabulary.learn(Map.of("dog", 3), 5, List.of());
    Path file = Files.writeString(scratch.resolve("prompt.txt"), "{target_code} : {text} =\n");
    var languages = new Languages("en", "de", true);
    assertArrayEquals(
        TextCodec.of(own, languages).encode("de : a dog ="),
        TextCodec.of(own, languages, new LanguageChoice(null, null, file))
            .encodeSource("a dog")
            .whole());
  }

  @Test
  void aVocabularysFileKeepsItsPrompt() throws IOException {
    TextCodec codec =
        codec(known("LMT-60-1B", "qwen3", ""), TinyTokenizers.languageModel(CHAT), "en", "de");
    Vocabulary read =
        Vocabulary.read(Files.write(scratch.resolve("v"), codec.vocabulary().toBytes()));
    assertEquals(asked(codec, List.of()), asked(TextCodec.of(read, codec.languages()), List.of()));
  }

  @Test
  void aLanguageIsMissedOnlyWhenALineIsToBeTranslated() {
    var pieces = TinyTokenizers.languageModel(CHAT);
    TextCodec codec = codec(known("chat", "llama", ""), pieces, null, null);
    assertEquals("hi", codec.decode(codec.unprompted().encode("hi")));
    assertTrue(
        assertThrows(InputException.class, () -> asked(codec, List.of()))
            .getMessage()
            .contains("needs --target-lang"));
    TextCodec named = codec(known("chat", "llama", ""), pieces, null, "German");
    assertThrows(InputException.class, () -> asked(named, List.of()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Translate this | needs {text} just once
          {text} {text} | needs {text} just once
          a¶{target_lang}: {text} | line 2: a prompt has no {target_lang}
          {text}¶[plain]¶{text} | just one of
          [user]¶{text}¶[user]¶{text} | only once
          {text}¶{example_source}¶. | before its {text}
          {example_source} {text} | on no example's line
          {text}¶[answer]¶{text} | only the languages
          [plain]¶{text}¶[answer]¶a | need [user]
          """)
  void aFaultInAFileIsNamed(String file, String cause) {
    String message =
        assertThrows(
                InputException.class,
                () ->
                    asked(
                        withFile(TinyTokenizers.languageModel(CHAT), file.replace('¶', '\n')),
                        EXAMPLES))
            .getMessage();
    assertTrue(message.contains(cause), message);
  }

  @Test
  void anyFileIsRefusedOrHasOnePlaceForTheText() {
    List<String> parts =
        List.of(
            "{text}",
            "{example_source}",
            "{target_code}",
            "[examples]\n",
            "[bare]\n",
            "[answer]\n",
            "\n",
            "\n",
            "\r",
            "{",
            "$1\\",
            " ");
    var random = new Random(1);
    int read = 0;
    for (int i = 0; i < 3000; i++) {
      String file =
          IntStream.range(0, random.nextInt(7))
              .mapToObj(_ -> parts.get(random.nextInt(parts.size())))
              .collect(Collectors.joining());
      Prompt prompt;
      try {
        prompt = Prompt.parse("file", file).between("en", "de");
      } catch (InputException refused) {
        continue;
      }
      List<Example> one = EXAMPLES.subList(0, i % 2);
      String said = prompt.before(one) + "|" + prompt.after(one);
      assertTrue(said.matches("(?s)(?!.*\\{[a-z_]+}).*"), file);
      read++;
    }
    assertTrue(read > 100, read + " were read");
  }
}
