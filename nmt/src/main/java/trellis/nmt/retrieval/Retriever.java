package trellis.nmt.retrieval;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.DraftScore;
import trellis.nmt.checkpoint.Retrieval;
import trellis.pipeline.Resources;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.memory.Match;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.realtext.StoredLines;
import trellis.pipeline.translate.BatchTranslator;
import trellis.pipeline.translate.TranslationRequest;

/** Finds the draft and the match of each sentence that is to be translated. Thread-safe. */
public final class Retriever implements AutoCloseable {
  private static final int[] NOTHING = {};

  /** A sentence's template, the match in it, and its draft if that may be the output. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Found(int[] template, @Nullable Match match, @Nullable Draft draft) {}

  /** A draft as an output, with the log-probability that it counts as having. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Draft(int[] ids, double logProbability) {}

  private record Memory(TranslationMemory pairs, LinkTable links) {}

  private final TemplateWriter writer;
  private final @Nullable Memory memory;
  private final @Nullable BatchTranslator drafts;
  private final boolean usersMemory;
  private final DraftScore draftScore;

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
    draftScore = stored.draftScore();
    drafts = stored.takesDrafts() ? stored.openDrafts(resources) : null;
  }

  public Optional<StoredLines> storedLines() {
    return Optional.ofNullable(memory).map(found -> new StoredLines(found.pairs(), usersMemory));
  }

  public List<Found> find(List<String> sentences) {
    List<int[]> drafted = drafts == null ? List.of() : draft(drafts, writer, sentences);
    return IntStream.range(0, sentences.size())
        .parallel()
        .mapToObj(i -> withMatch(drafts == null ? NOTHING : drafted.get(i), sentences.get(i)))
        .toList();
  }

  static List<int[]> draft(BatchTranslator system, TemplateWriter writer, List<String> sentences) {
    return system.translate(sentences.stream().map(TranslationRequest::of).toList()).stream()
        .map(results -> writer.draft(results.getFirst().text()))
        .toList();
  }

  private Found withMatch(int[] draft, String sentence) {
    if (memory == null) {
      return new Found(draft, null, asOutput(draft));
    }
    Match match = memory.pairs().nearest(sentence).orElse(null);
    int[] marked = match == null ? writer.noMatch() : writer.match(sentence, match, memory.links());
    // A draft knows nothing of the user's memory, so it must not overrule a match there.
    boolean overrules = usersMemory && match != null;
    return new Found(TemplateWriter.join(draft, marked), match, overrules ? null : asOutput(draft));
  }

  private @Nullable Draft asOutput(int[] draft) {
    Double perToken = draftScore.perToken();
    if (perToken == null || drafts == null) {
      return null;
    }
    int[] ids = writer.translationIn(draft);
    return ids == null ? null : new Draft(ids, perToken * (ids.length + 1));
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
