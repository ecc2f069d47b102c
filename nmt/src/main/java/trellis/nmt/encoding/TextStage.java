package trellis.nmt.encoding;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.CorpusFacts;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.PromptTokens;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.pipeline.corpus.CorpusSplit;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.progress.ProgressLog;
import trellis.pipeline.stages.SharedRun;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.subword.SentencePieceLearner;
import trellis.text.subword.Vocabulary;

/**
 * Learns a language model's vocabulary, and cuts its texts into windows of ids. A document ends at
 * two blank lines in a row, and no window spans two documents.
 *
 * @param context the most ids of a window that are read. One more is predicted
 * @param parent the model whose vocabulary is kept, if any
 */
public record TextStage(
    SharedRun shared,
    TrainingCorpus corpus,
    ModelSettings model,
    int merges,
    int context,
    @Nullable Checkpoint parent,
    ProgressLog progress) {
  /** The side under which a set's windows are stored. */
  public static final String SIDE = "target";

  /** A long document is tokenised in parts of about so many characters, which end with a line. */
  private static final int PART = 1 << 20;

  public TextCodec encodeAll() {
    RunFolder run = shared.folder();
    shared.stage(
        "vocabulary",
        List.of(corpus.train().checksums(), parent != null ? parent.vocabularyChecksum() : merges),
        InputFile.reading(
            corpus.train().files(),
            outputs -> Files.write(outputs.file(Stored.VOCABULARY), learn().toBytes())));
    Vocabulary vocabulary = run.read(Stored.VOCABULARY, Vocabulary::read);
    var tokens = new PromptTokens(vocabulary.imported().orElseThrow(), model);
    for (CorpusSplit split : corpus.splits()) {
      shared.stage(
          "encode " + split.name(),
          List.of(split.checksums(), run.checksum(Stored.VOCABULARY), context),
          InputFile.reading(split.files(), outputs -> encode(split, tokens, outputs)));
    }
    return TextCodec.of(vocabulary, corpus.languages(), LanguageChoice.NONE);
  }

  private Vocabulary learn() {
    if (parent != null) {
      return parent.codec().vocabulary();
    }
    var learner = new SentencePieceLearner();
    corpus.train().forEach((line, _) -> learner.add(String.join(" ", Lines.split(line))));
    return learner.learn(merges, corpus.languages().source(), corpus.languages().target());
  }

  private void encode(CorpusSplit split, PromptTokens tokens, Outputs outputs) throws IOException {
    try (var writers = new SentenceWriters(outputs, List.of(Stored.ids(split.name(), SIDE)))) {
      var windows = new Windows(tokens, writers);
      for (InputFile file : split.files().stream().distinct().toList()) {
        try (LineReader lines = LineReader.open(file.path())) {
          lines.lines().forEach(windows::addLine);
        }
        windows.endDocument();
      }
      if (windows.count == 0) {
        throw new InputException(split + " hold no text");
      }
      progress.log(
          String.format(
              Locale.ROOT,
              "Encoded %s: %,d tokens of %,d documents, in %,d windows",
              split.name(),
              windows.predicted,
              windows.documents,
              windows.count));
      if (split.equals(corpus.train())) {
        outputs.json(Stored.CORPUS_FACTS, new CorpusFacts(windows.count, 0, 0, context, 1));
      }
    }
  }

  /** Writes each window as soon as it is full. */
  private final class Windows {
    private final PromptTokens tokens;
    private final SentenceWriters writers;
    private final int end = model.shape().ids().end();
    private final StringBuilder text = new StringBuilder();
    private final IntArrayList window = new IntArrayList();
    private boolean inDocument;
    private int blanks;
    long documents;
    long count;
    long predicted;

    Windows(PromptTokens tokens, SentenceWriters writers) {
      this.tokens = tokens;
      this.writers = writers;
    }

    void addLine(String line) {
      if (Lines.isBlank(line)) {
        if (++blanks == 2) {
          endDocument();
        }
        return;
      }
      text.append(inDocument && blanks > 0 ? "\n" : "").append(line).append('\n');
      inDocument = true;
      blanks = 0;
      if (text.length() > PART) {
        tokenize();
      }
    }

    void endDocument() {
      if (inDocument) {
        tokenize();
        add(end);
        write();
        documents++;
      }
      inDocument = false;
    }

    private void tokenize() {
      IntStream.of(tokens.encode(text.toString())).forEach(this::add);
      text.setLength(0);
    }

    private void add(int id) {
      if (window.isEmpty()) {
        window.addElements(0, tokens.before());
      }
      window.add(id);
      if (window.size() > context) {
        write();
      }
    }

    private void write() {
      if (window.size() > 1) {
        writers.add(List.of(window.toIntArray()));
        count++;
        predicted += window.size() - 1;
      }
      window.clear();
    }
  }
}
