package trellis.nmt.encoding;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import trellis.nmt.data.SentenceFile;
import trellis.runs.Outputs;

/** Sentence files that are written in step, so that their lines belong together. */
public final class SentenceWriters implements AutoCloseable {
  private final List<SentenceFile.Writer> writers = new ArrayList<>();

  public SentenceWriters(Outputs outputs, List<String> names) throws IOException {
    for (String name : names) {
      writers.add(new SentenceFile.Writer(outputs.file(name)));
    }
  }

  /** Adds one sentence to each file. */
  public void add(List<int[]> sentences) {
    for (int i = 0; i < writers.size(); i++) {
      writers.get(i).add(sentences.get(i));
    }
  }

  @Override
  public void close() throws IOException {
    for (SentenceFile.Writer writer : writers) {
      writer.close();
    }
  }
}
