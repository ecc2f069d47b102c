package trellis.server;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.server.LanguageGuesser.Guess;
import trellis.text.InputException;
import trellis.text.Lazy;
import trellis.text.Locales;
import trellis.text.Locales.Fit;

/** Chooses the model for a request's two languages. */
final class Directions {
  /** The source language of a request that wants it detected. */
  static final String AUTO = "auto";

  /** Text is left as it is only if it is this surely in the target language. */
  private static final double SURE = 95;

  /**
   * How to answer a request.
   *
   * @param model null if the text is in the target language already
   * @param detected null if the request named its language
   */
  record Choice(@Nullable ServedModel model, @Nullable Guess detected) {}

  private final List<ServedModel> models;
  private final Lazy<LanguageGuesser> guesser;

  Directions(List<ServedModel> models) {
    this.models = List.copyOf(models);
    guesser = new Lazy<>(() -> new LanguageGuesser(languages()));
    Set<String> seen = new HashSet<>();
    for (ServedModel model : models) {
      if (!seen.add(name(model))) {
        throw new InputException(
            "two models translate " + name(model) + "; serve one for each direction");
      }
    }
  }

  private static String name(ServedModel model) {
    return model.source() + " to " + model.target();
  }

  List<ServedModel> models() {
    return models;
  }

  List<String> languages() {
    return models.stream()
        .flatMap(model -> Stream.of(model.source(), model.target()))
        .distinct()
        .toList();
  }

  /** The served languages, the likeliest first. */
  List<Guess> detect(String text) {
    return guesser.get().guess(text, languages());
  }

  /**
   * {@code text} is asked for only if its language must be detected. It may read with any model.
   */
  Choice choose(String source, String target, Function<ServedModel, String> text) {
    if (!source.equals(AUTO)) {
      boolean same = source.equals(target) && languages().contains(source);
      return new Choice(same ? null : model(source, target), null);
    }
    List<ServedModel> able =
        models.stream().filter(model -> Locales.fit(target, model.target()) != Fit.NONE).toList();
    if (able.isEmpty()) {
      throw unserved(source, target);
    }
    List<Guess> guesses = detect(text.apply(able.getFirst()));
    Guess best = guesses.getFirst();
    if (best.confidence() >= SURE
        && able.stream().noneMatch(m -> m.source().equals(best.language()))) {
      if (Locales.fit(target, best.language()) == Fit.NONE) {
        throw unserved(best.language(), target);
      }
      return new Choice(null, best);
    }
    Guess usable =
        guesses.stream()
            .filter(
                guess -> able.stream().anyMatch(model -> model.source().equals(guess.language())))
            .findFirst()
            .orElseThrow();
    return new Choice(model(usable.language(), target), usable);
  }

  /** The model whose codes fit best: {@code de} serves {@code de-AT}. */
  ServedModel model(String source, String target) {
    return models.stream()
        .filter(
            m ->
                Locales.fit(source, m.source()) != Fit.NONE
                    && Locales.fit(target, m.target()) != Fit.NONE)
        .max(
            Comparator.comparing((ServedModel model) -> Locales.fit(target, model.target()))
                .thenComparing(model -> Locales.fit(source, model.source())))
        .orElseThrow(() -> unserved(source, target));
  }

  private InputException unserved(String source, String target) {
    return new InputException(
        "%s to %s is not supported; this server translates %s"
            .formatted(
                source,
                target,
                models.isEmpty()
                    ? "nothing"
                    : models.stream().map(Directions::name).collect(joining(", "))));
  }
}
