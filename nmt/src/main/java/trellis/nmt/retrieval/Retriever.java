package trellis.nmt.retrieval;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.search.Hypothesis;
import trellis.pipeline.Resources;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.RequestBatch;
import trellis.pipeline.translate.Sentence;

/** Writes each sentence's draft and match as its template. Thread-safe. */
public final class Retriever implements AutoCloseable {
  private static final int[] NOTHING = {};

  /** A sentence's template, and the match in it. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Found(int[] template, @Nullable Match match) {}

  private final Retrieval stored;
  private final TemplateWriter writer;
  private final boolean usesCorpus;
  private final @Nullable LinkTable links;
  private final @Nullable LineTranslator drafts;
  private final @Nullable Ranking ranking;

  /** Null until it is asked for, which it never is beside a user's memory. */
  private volatile @Nullable TranslationMemory corpus;

  /**
   * Loads the word links and the drafts' system.
   *
   * @param usesCorpus whether to offer the run's corpus as a memory
   */
  public Retriever(
      Retrieval stored, TemplateWriter writer, boolean usesCorpus, Resources resources) {
    this.stored = stored;
    this.writer = writer;
    this.usesCorpus = usesCorpus && stored.holdsMemory();
    links = stored.takesMemory() && !stored.inPrompt() ? stored.links() : null;
    ranking =
        stored.run().has(Ranking.FILE) ? stored.run().readJson(Ranking.FILE, Ranking.class) : null;
    drafts = stored.takesDrafts() ? stored.openDrafts(resources) : null;
  }

  /** The run's corpus as a memory, if it is to be one. */
  public synchronized Optional<TranslationMemory> corpus() {
    if (usesCorpus && corpus == null) {
      corpus = new TranslationMemory(writer.words(), stored::forEachStoredPair);
    }
    return Optional.ofNullable(corpus);
  }

  public CompletableFuture<Found> find(String sentence, @Nullable Match match, RequestBatch batch) {
    return drafts == null
        ? LinkedFuture.completed(withMatch(NOTHING, sentence, match))
        : drafts
            .submit(Sentence.of(sentence).withBatch(batch))
            .thenApply(found -> withMatch(writer.draft(found.getFirst().text()), sentence, match));
  }

  static List<int[]> draft(LineTranslator system, TemplateWriter writer, List<String> sentences) {
    return system.translate(sentences.stream().map(Sentence::of).toList()).stream()
        .map(results -> writer.draft(results.getFirst().text()))
        .toList();
  }

  private Found withMatch(int[] draft, String sentence, @Nullable Match match) {
    if (links == null) {
      return new Found(draft, null);
    }
    int[] marked = match == null ? writer.noMatch() : writer.match(sentence, match, links);
    return new Found(TemplateWriter.join(draft, marked), match);
  }

  /** A free search's outputs in the run's order, which may take in the draft. */
  public List<Hypothesis> rank(List<Hypothesis> outputs, Found found, double lengthPenalty) {
    if (ranking == null) {
      return outputs;
    }
    // A draft knows nothing of the user's memory, so it must not overrule a match there.
    TranslationMemory own = corpus;
    boolean withDraft = found.match() == null || (own != null && own.holds(found.match()));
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
    return drafts != null && links != null ? TemplateWriter.join(given, writer.noMatch()) : given;
  }

  @Override
  public void close() {
    if (drafts != null) {
      drafts.close();
    }
  }
}
