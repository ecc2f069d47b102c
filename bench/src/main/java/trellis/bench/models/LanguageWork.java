package trellis.bench.models;

import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import trellis.kernels.Device;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.text.InputException;

/** One row of {@code bench lm}, such as {@code decode:64}. */
record LanguageWork(Kind kind, int count) {
  enum Kind {
    DECODE,
    PREFILL,
    TRAIN,
    LORA
  }

  /**
   * Work that is ready to be timed. Its memory lives as long as the device.
   *
   * @param steps how many one call takes
   * @param tokens how many each step handles
   */
  record Ready(Runnable call, int steps, int tokens) {}

  private static final Pattern NAME =
      Pattern.compile("(decode|prefill|train|lora):([1-9]\\d{0,4})");
  private static final int CACHED = 256;
  private static final int STEPS = 32;
  private static final int LENGTH = 1024;
  private static final int RANK = 16;

  static LanguageWork named(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      throw new InputException(
          "there is no work \""
              + name
              + "\": use decode:N, prefill:N, train:N or lora:N, with N from 1 to 99999");
    }
    return new LanguageWork(
        Kind.valueOf(parts.group(1).toUpperCase(Locale.ROOT)), Integer.parseInt(parts.group(2)));
  }

  Ready prepare(LanguageCase model, Device device) {
    RandomGenerator random = new SplittableRandom(1);
    return switch (kind) {
      case DECODE -> {
        // The prompts fill whole pages, so after the first call the cache has them all.
        BeamSearch search = search(model, device);
        List<Request> requests =
            Stream.generate(() -> request(model, CACHED + 1, STEPS, random)).limit(count).toList();
        yield new Ready(() -> search.search(requests), STEPS, count);
      }
      case PREFILL -> {
        BeamSearch search = search(model, device);
        yield new Ready(() -> search.search(List.of(request(model, count, 1, random))), 1, count);
      }
      case TRAIN, LORA -> {
        var training =
            new RandomTraining(
                model.forTraining(device, kind == Kind.LORA ? RANK : 0),
                Stream.generate(() -> Example.ofText(model.randomIds(LENGTH + 1, random), 1))
                    .limit(count)
                    .toList(),
                count);
        yield new Ready(training::update, 1, count * LENGTH);
      }
    };
  }

  /** Random weights soon repeat themselves, which drafts would profit from. */
  private static BeamSearch search(LanguageCase model, Device device) {
    return new BeamSearch(
        new DecoderOnly(
            List.of(model.forInference(device)),
            OutputTokens.endingWith(model.vocabulary(), model.shape().ids().ends()),
            /* drafts= */ false),
        new SearchSettings(1, 1, 1));
  }

  private static Request request(
      LanguageCase model, int prompt, int steps, RandomGenerator random) {
    return Request.ofPrompt(model.randomIds(prompt, random), steps, model.shape().maxPositions())
        .exactly(steps);
  }

  @Override
  public String toString() {
    return kind.name().toLowerCase(Locale.ROOT) + ":" + count;
  }
}
