package trellis.nmt.prompt;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;
import trellis.text.Locales;
import trellis.text.fetch.Fetcher;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.TagScheme;
import trellis.text.pretrained.TokenizerFiles;

/**
 * Picks the prompt of a published model. A translator was trained on one wording, so it gets its
 * publisher's, to the letter; docs/prompts.md names the source of each. Its weights do not tell it
 * from other models of its family, so it is known by its name.
 */
public final class KnownPrompts {
  private static final String GENERAL_CHAT =
      """
      Translate the following text into {target_language}. Reply with the translation alone.

      Text: {text}
      [examples]
      Translate the last text into {target_language}, and follow the translations before it. \
      Reply with the translation alone.

      Text: {example_source}
      {target_language}: {example_target}
      Text: {text}
      [answer]
      {target_language}:
      """;

  private static final String GENERAL_PLAIN =
      """
      [plain]
      Translations from {source_language} into {target_language}.

      {source_language}: {example_source}
      {target_language}: {example_target}
      {source_language}: {text}
      {target_language}:
      """;

  private static final String T5 = "translate {source_language} to {target_language}: {text}";

  private static final String HY_MT_2 =
      """
      Translate the following text into {target_language}. Note that you should only output the \
      translated result without any additional explanation:

      {text}
      [examples]
      Reference the following translations:
      {example_source} translates to {example_target}

      Translate the following text into {target_language}. Note that you must ONLY output the \
      translated result without any additional explanation:

      {text}
      """;

  private static final String HY_MT_2_CHINESE =
      """
      将以下文本翻译为 {target_in_chinese}，注意只需要输出翻译后的结果，不要额外解释：

      {text}
      [examples]
      参考下面的翻译：
      {example_source} 翻译成 {example_target}
      将以下文本翻译为 {target_in_chinese}，注意只需要输出翻译后的结果，不要额外解释：

      {text}
      """;

  private static final String HY_MT_1 =
      """
      Translate the following segment into {target_language}, without additional explanation.

      {text}
      """;

  private static final String HY_MT_1_CHINESE =
      "将以下文本翻译为{target_in_chinese}，注意只需要输出翻译后的结果，不要额外解释：\n\n{text}\n";

  private static final String HY_MT_1_EXAMPLES =
      """
      [examples]
      参考下面的翻译：
      {example_source} 翻译成 {example_target}

      将以下文本翻译为{target_in_chinese}，注意只需要输出翻译后的结果，不要额外解释：
      {text}
      """;

  private static final String LMT =
      """
      Translate the following text from {source_language} into {target_language}.
      {source_language}: {text}
      {target_language}:\s
      """;

  private static final String GEMMAX =
      """
      Translate this from {source_language} to {target_language}:
      {source_language}: {text}
      {target_language}:
      """;

  private static final String SEED_X =
      """
      [plain]
      Translate the following {source_language} sentence into {target_language}:
      {text} <{target_code}>
      """;

  private static final String TOWER =
      """
      Translate the following {source_language} source text to {target_language}:
      {source_language}: {text}
      {target_language}:\s
      """;

  private static final String EURO_LLM = "[system]\n[user]\n" + TOWER.replace("{text}", "{text} ");

  private static final Pattern TASK = Pattern.compile("translation_([a-z]+)_to_([a-z]+)");

  private final Path folder;
  private final JsonNode config;
  private final String type;
  private final String names;

  /** For a model's folder and its config.json. */
  public KnownPrompts(Path folder, JsonNode config) {
    this.folder = folder;
    this.config = config;
    type = config.path("model_type").asText();
    Path path = folder.toAbsolutePath().normalize();
    // The hub's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT.
    Path above = path.getParent();
    Path named =
        above != null && above.endsWith("snapshots") ? above.resolve("..").normalize() : path;
    names =
        String.join(
                " ",
                String.valueOf(named.getFileName()),
                config.path("_name_or_path").asText(),
                firstWordOf(folder.resolve(Fetcher.CREDIT_FILE)))
            .toLowerCase(Locale.ROOT);
  }

  /** The credit that {@code fetch} writes starts with the model's name on the hub. */
  private static String firstWordOf(Path file) {
    return Files.isRegularFile(file)
        ? new String(TokenizerFiles.read(file), UTF_8).split(" ", 2)[0]
        : "";
  }

  /**
   * The text of its prompt's file, for the languages with these codes; none for a model that needs
   * no words. A language that is null stays a field.
   */
  public Optional<String> prompt(
      PretrainedTokenizer tokenizer,
      boolean isLanguageModel,
      @Nullable String source,
      @Nullable String target) {
    var languages = new Pair(source, target);
    if (isLanguageModel) {
      return Optional.of(ofLanguageModel(tokenizer.chatTemplate(), languages));
    }
    if (!type.equals("t5") || tokenizer.scheme() == TagScheme.MADLAD) {
      return Optional.empty();
    }
    return Optional.of(
        tasks().entrySet().stream()
            .filter(task -> languages.isServedBy(task.getKey()))
            .findFirst()
            .map(task -> task.getValue() + "{text}")
            .orElseGet(() -> languages.named(T5, LanguageNames::plain)));
  }

  private String ofLanguageModel(String chatTemplate, Pair languages) {
    if (ChatFrame.takesLanguages(chatTemplate)) {
      return "{text}";
    } else if (type.equals("hunyuan_v1_dense")) {
      boolean chinese = languages.hasChinese();
      return languages.named(
          isNamed("hunyuan-mt|hy-mt1")
              ? (chinese ? HY_MT_1_CHINESE : HY_MT_1) + HY_MT_1_EXAMPLES
              : chinese ? HY_MT_2_CHINESE : HY_MT_2,
          LanguageNames::plain);
    } else if (type.equals("qwen3") && isNamed("\\blmt-60(?!\\S*-base)")) {
      return languages.named(LMT, LanguageNames::plain);
    } else if (type.startsWith("gemma") && isNamed("milmmt(?!\\S*-pretrain)")) {
      return languages.named("[bare]\n" + GEMMAX, code -> gemmaxName(code, true));
    } else if (type.startsWith("gemma") && isNamed("gemmax2(?!\\S*-pretrain)")) {
      return languages.named("[plain]\n" + GEMMAX, code -> gemmaxName(code, false));
    } else if (type.equals("mistral") && isNamed("seed-x")) {
      return languages.named(SEED_X, LanguageNames::plain);
    } else if (chatTemplate.isEmpty()) {
      return GENERAL_PLAIN;
    }
    return isNamed("eurollm") ? EURO_LLM : isNamed("tower-plus") ? TOWER : GENERAL_CHAT;
  }

  private boolean isNamed(String pattern) {
    return Pattern.compile(pattern).matcher(names).find();
  }

  private static String gemmaxName(String code, boolean tellsScripts) {
    if (LanguageNames.isChinese(code) && tellsScripts) {
      return LanguageNames.isTraditionalChinese(code)
          ? "Chinese (Traditional)"
          : "Chinese (Simplified)";
    }
    return LanguageNames.plain(code).replace("Filipino", "Tagalog");
  }

  /** The prefix of each pair of languages that T5's config lists. */
  private Map<List<String>, String> tasks() {
    Map<List<String>, String> prefixes = new LinkedHashMap<>();
    for (Map.Entry<String, JsonNode> task : config.path("task_specific_params").properties()) {
      Matcher pair = TASK.matcher(task.getKey());
      if (pair.matches() && task.getValue().path("prefix").isTextual()) {
        prefixes.put(List.of(pair.group(1), pair.group(2)), task.getValue().get("prefix").asText());
      }
    }
    return prefixes;
  }

  /** Flan-T5 has T5's list of tasks, but was taught many more. Its layers are gated. */
  private List<List<String>> onlyPairs() {
    boolean isFirstT5 =
        type.equals("t5")
            && config.path("feed_forward_proj").asText("relu").equals("relu")
            && !Files.exists(folder.resolve(TokenizerFiles.PROMPT));
    return isFirstT5 ? List.copyOf(tasks().keySet()) : List.of();
  }

  /** The language that the model reads, if it was taught to translate from just one. */
  public Optional<String> onlySource() {
    List<String> sources = onlyPairs().stream().map(List::getFirst).distinct().toList();
    return sources.size() == 1 ? Optional.of(sources.getFirst()) : Optional.empty();
  }

  /** Refuses languages that T5 has no task for, since it would answer in another. */
  public void requireTaught(@Nullable String source, @Nullable String target) {
    List<List<String>> pairs = onlyPairs();
    if (!pairs.isEmpty() && pairs.stream().noneMatch(new Pair(source, target)::isServedBy)) {
      throw new InputException(
          "%s translates only %s; choose with --target-lang, or give a --prompt"
              .formatted(
                  folder,
                  String.join(
                      ", ", pairs.stream().map(pair -> String.join(" to ", pair)).toList())));
    }
  }

  /** The codes that were asked for. */
  private record Pair(@Nullable String source, @Nullable String target) {
    boolean isServedBy(List<String> task) {
      return (source == null || Locales.fit(source, task.getFirst()) != Locales.Fit.NONE)
          && target != null
          && Locales.fit(target, task.getLast()) != Locales.Fit.NONE;
    }

    boolean hasChinese() {
      return (source != null && LanguageNames.isChinese(source))
          || (target != null && LanguageNames.isChinese(target));
    }

    /** Fills in the names that a publisher has for them. */
    String named(String prompt, UnaryOperator<String> name) {
      String text =
          source == null ? prompt : prompt.replace("{source_language}", name.apply(source));
      return target == null
          ? text.replace("{target_in_chinese}", "{target_language}")
          : text.replace("{target_language}", name.apply(target))
              .replace("{target_in_chinese}", LanguageNames.inChinese(target))
              .replace("{target_code}", LanguageNames.language(target).replaceFirst("^nb$", "no"));
    }
  }
}
