package trellis.nmt.pipeline;

import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.RequestReader;
import trellis.pipeline.translate.RequestStream;
import trellis.text.LineReader;

/**
 * Translates lines as they come: a typed line at once, and a file in batches.
 *
 * @param templates the user's template for each line, if any
 * @param targets the start of each line's translation, if any
 * @param scoreTargets whether those are whole translations, to be scored
 */
public record TranslationStream(
    Translator translator,
    LineReader source,
    @Nullable LineReader templates,
    @Nullable LineReader targets,
    boolean scoreTargets) {
  /**
   * How long all lines took, from the first read to the last write, and the search's part of it.
   */
  public record Totals(long lines, double seconds, double searchSeconds) {}

  /** Hands each batch's results to {@code sink}, in order. */
  public Totals run(Consumer<List<List<Translation>>> sink) {
    var input =
        new RequestReader(
            source, templates, scoreTargets ? null : targets, null, scoreTargets ? targets : null);
    double before = translator.searchSeconds();
    var totals =
        new RequestStream(translator.lines(), input)
            .run((_, results) -> sink.accept(Translation.of(results)));
    return new Totals(totals.lines(), totals.seconds(), translator.searchSeconds() - before);
  }
}
