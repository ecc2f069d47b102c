package trellis.nmt.retrieval;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.search.Hypothesis;
import trellis.pipeline.Resources;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.realtext.StoredLines;
import trellis.pipeline.translate.Batch;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.TranslationRequest;

/** Finds the draft and the match of each sentence that is to be translated. Thread-safe. */
public final class Retriever implements AutoCloseable {
  private static final int[] NOTHING = {};

  /** A sentence's template, and the match in it. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Found(int[] template, @Nullable Match match) {}

  private record Memory(TranslationMemory pairs, LinkTable links) {}

  private final TemplateWriter writer;
  private final @Nullable Memory memory;
  private final @Nullable LineTranslator drafts;
  private final boolean usersMemory;
  private final @Nullable Ranking ranking;

  /**
   * Loads the memory and the drafts' system.
   *
   * @param files the user's memory, which takes the place of the run's; or none
   * @param ownMemory whether to use the run's corpus if there are no files
   */
  public Retriever(
      Retrieval stored,
      TemplateWriter writer,
      Languages languages,
      List<Path> files,
      boolean ownMemory,
      Resources resources) {
    this.writer = writer;
    usersMemory = !files.isEmpty();
    if (stored.takesMemory()) {
      TranslationMemory pairs =
          usersMemory
              ? TranslationMemory.read(files, languages, writer.words())
              : new TranslationMemory(
                  writer.words(), ownMemory ? stored::forEachStoredPair : _ -> {});
      memory = new Memory(pairs, stored.links());
    } else {
      memory = null;
    }
    ranking =
        stored.run().has(Ranking.FILE) ? stored.run().readJson(Ranking.FILE, Ranking.class) : null;
    drafts = stored.takesDrafts() ? stored.openDrafts(resources) : null;
  }

  public Optional<StoredLines> storedLines() {
    return Optional.ofNullable(memory).map(found -> new StoredLines(found.pairs(), usersMemory));
  }

  public CompletableFuture<Found> find(String sentence, Batch batch) {
    return drafts == null
        ? LinkedFuture.completed(withMatch(NOTHING, sentence))
        : drafts
            .submit(TranslationRequest.of(sentence).withBatch(batch))
            .thenApply(found -> withMatch(writer.draft(found.getFirst().text()), sentence));
  }

  static List<int[]> draft(LineTranslator system, TemplateWriter writer, List<String> sentences) {
    return system.translate(sentences.stream().map(TranslationRequest::of).toList()).stream()
        .map(results -> writer.draft(results.getFirst().text()))
        .toList();
  }

  private Found withMatch(int[] draft, String sentence) {
    if (memory == null) {
      return new Found(draft, null);
    }
    Match match = memory.pairs().nearest(sentence).orElse(null);
    int[] marked = match == null ? writer.noMatch() : writer.match(sentence, match, memory.links());
    return new Found(TemplateWriter.join(draft, marked), match);
  }

  /** A free search's outputs in the run's order, which may take in the draft. */
  public List<Hypothesis> rank(List<Hypothesis> outputs, Found found, double lengthPenalty) {
    if (ranking == null) {
      return outputs;
    }
    // A draft knows nothing of the user's memory, so it must not overrule a match there.
    boolean withDraft = !usersMemory || found.match() == null;
    return ranking.rank(outputs, writer.evidenceIn(found.template()), withDraft, lengthPenalty);
  }

  /**
   * A user's template in place of all that would be found. One that was shown is taken as it is.
   */
  public int[] typed(String template) {
    if (TemplateWriter.predictedPart(template).isEmpty()) {
      return writer.codec().encodeTypedTemplate(template);
    }
    int[] given = writer.typed(template, /* asDraft= */ drafts != null);
    return drafts != null && memory != null ? TemplateWriter.join(given, writer.noMatch()) : given;
  }

  @Override
  public void close() {
    if (drafts != null) {
      drafts.close();
    }
  }
}
