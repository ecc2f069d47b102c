package trellis.server;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import trellis.nmt.search.Sampling;
import trellis.nmt.search.SearchSettings;
import trellis.text.InputException;

/**
 * How a request in OpenAI's protocol wants its text generated.
 *
 * @param choices how many texts to generate for each prompt
 * @param maxTokens 0 if the request sets no limit
 */
record CompletionOptions(
    int choices,
    int maxTokens,
    float temperature,
    float topP,
    int topK,
    long seed,
    List<String> stops) {
  static final int MAX_CHOICES = 16;

  private static final int MAX_STOPS = 16;
  private static final int MAX_STOP_LENGTH = 200;

  /** Below this, sampling is the choice of the likeliest token. */
  private static final float COLDEST = 0.01f;

  /** Each would change the answer, so it is refused and not ignored, unless it is switched off. */
  private static final List<String> UNSUPPORTED =
      List.of(
          "tools",
          "functions",
          "logprobs",
          "top_logprobs",
          "logit_bias",
          "frequency_penalty",
          "presence_penalty",
          "suffix",
          "echo",
          "audio");

  static CompletionOptions of(Fields fields) {
    for (String name : UNSUPPORTED) {
      JsonNode value = fields.get(name);
      boolean isOff =
          value.isContainerNode()
              ? value.isEmpty()
              : value.isTextual() ? !fields.has(name) : value.asDouble() == 0;
      require(isOff, '"' + name + "\" is not supported");
    }
    require(
        fields.get("response_format").path("type").asText("text").equals("text"),
        "only text is supported as the \"response_format\"");
    int choices = fields.count("n", 1, MAX_CHOICES, 1);
    require(fields.count("best_of", 1, MAX_CHOICES, 1) <= choices, "\"best_of\" is not supported");
    require(
        !fields.has("seed") || fields.get("seed").canConvertToLong(),
        "\"seed\" must be a whole number");
    String limit = fields.has("max_completion_tokens") ? "max_completion_tokens" : "max_tokens";
    return new CompletionOptions(
        choices,
        fields.has(limit) ? fields.count(limit, 1, Integer.MAX_VALUE, 1) : 0,
        (float) fields.number("temperature", 0, 2, 1),
        (float) fields.number("top_p", 0, 1, 1),
        fields.count("top_k", 0, 256, 0),
        fields.has("seed") ? fields.get("seed").asLong() : ThreadLocalRandom.current().nextLong(),
        stops(fields));
  }

  private static List<String> stops(Fields fields) {
    List<String> stops = fields.strings("stop").stream().filter(stop -> !stop.isEmpty()).toList();
    require(
        stops.size() <= MAX_STOPS
            && stops.stream().allMatch(stop -> stop.length() <= MAX_STOP_LENGTH),
        "\"stop\" takes up to 16 strings of up to 200 characters");
    return stops;
  }

  private static void require(boolean holds, String message) {
    if (!holds) {
      throw new InputException(message);
    }
  }

  /** Each choice draws with a seed of its own. */
  SearchSettings search(int choice) {
    var greedy = new SearchSettings(1, 1, 1);
    long own = seed + choice * 0x9E3779B97F4A7C15L;
    return temperature < COLDEST || topP == 0
        ? greedy
        : greedy.sampled(new Sampling(topK, temperature, own, topP));
  }
}
