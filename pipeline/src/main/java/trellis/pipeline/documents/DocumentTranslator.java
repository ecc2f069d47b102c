package trellis.pipeline.documents;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import trellis.documents.Document;
import trellis.documents.DocumentFormat;
import trellis.documents.InlineTags;
import trellis.documents.Translated;
import trellis.pipeline.translate.LineTranslator;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.ReviewCounts;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.Segment;

/**
 * Translates whole files. Any thread may call it, and interrupting that thread cancels its work.
 */
public record DocumentTranslator(LineTranslator translator) {
  /** Bounds a batch's memory, however long its segments. */
  private static final int BATCH_CHARACTERS = 1 << 20;

  /**
   * Reads, translates and writes a document, and leaves both streams open. Nothing is written until
   * all of it is translated.
   *
   * @param name what messages call it
   * @return how many of its segments need review, and why
   * @throws trellis.text.InputException if it is damaged, past a limit, or for other languages
   */
  public ReviewCounts translate(
      InputStream in, String name, DocumentFormat format, OutputStream out) throws IOException {
    Document document = read(in, name, format);
    var reviews = new ReviewCounts();
    document.write(
        translate(document.segments(), (_, result) -> reviews.add(result.review())), out);
    return reviews;
  }

  /** Reads a document for this model's languages. */
  public Document read(InputStream in, String name, DocumentFormat format) throws IOException {
    var languages = translator.languages();
    return Document.read(in, name, format, languages.source(), languages.target());
  }

  /**
   * The translations of a document's segments, to {@linkplain Document#write write} it with.
   *
   * @param each is given every segment with its result, in order
   */
  public List<Translated> translate(List<Segment> segments, BiConsumer<Segment, Translation> each) {
    List<Translated> done = new ArrayList<>(segments.size());
    Deque<CompletableFuture<List<Translation>>> pending = new ArrayDeque<>();
    try {
      for (int batch = 0; done.size() < segments.size(); ) {
        // The next batch is prepared while the last is searched.
        while (pending.size() <= batch && done.size() + pending.size() < segments.size()) {
          List<Sentence> requests = batchFrom(segments, done.size() + pending.size());
          batch = requests.size();
          pending.addAll(translator.submitAll(requests));
        }
        Segment source = segments.get(done.size());
        Translation best = mended(source, LinkedFuture.await(pending.remove()).getFirst());
        List<String> notes = best.review().reasons().stream().map(Review.Reason::message).toList();
        done.add(new Translated(best.text(), notes.isEmpty() && Match.isExact(best), notes));
        each.accept(source, best);
      }
    } finally {
      pending.forEach(future -> future.cancel(false));
    }
    return done;
  }

  private List<Sentence> batchFrom(List<Segment> segments, int first) {
    List<Sentence> requests = new ArrayList<>();
    long characters = 0;
    for (int i = first;
        i < segments.size()
            && requests.size() < translator.batchSize()
            && characters < BATCH_CHARACTERS;
        i++) {
      requests.add(Sentence.of(segments.get(i)).withSeed(i));
      characters += segments.get(i).text().length();
    }
    return requests;
  }

  /** With real text's guarantees turned off, a model may lose markup. */
  private static Translation mended(Segment source, Translation result) {
    String text = InlineTags.mend(source, result.text());
    return text.equals(result.text())
        ? result
        : result.withText(text).flagged(Review.Kind.REPAIRED, "markup was put at the end");
  }
}
