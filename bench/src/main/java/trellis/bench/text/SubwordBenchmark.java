package trellis.bench.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.Tokenizer;
import trellis.text.subword.Bpe;
import trellis.text.subword.WordCounts;

/**
 * One pass over a corpus. BPE starts from its bytes, and with no word cached, as a command does.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
public class SubwordBenchmark {
  private static final int GENERATED_SENTENCES = 50_000;

  /** A file of sentences, or nothing for generated ones. */
  @Param("")
  public String corpus;

  @Param("10000")
  public int merges;

  private List<String> lines;
  private byte[] bytes;
  private Bpe bpe;

  @Setup
  public void load() {
    lines =
        corpus.isEmpty()
            ? GeneratedText.sentences(GENERATED_SENTENCES)
            : Lines.read(Path.of(corpus));
    bytes = String.join("\n", lines).getBytes(UTF_8);
    bpe = learn();
  }

  @Benchmark
  public Bpe learn() {
    var counts = new WordCounts();
    counts.addAll(reader());
    return Bpe.learn(counts.asMap(), merges);
  }

  @Benchmark
  public void apply() throws IOException {
    bpe.apply(reader(), new OutputStreamWriter(OutputStream.nullOutputStream(), UTF_8));
  }

  @Benchmark
  public void tokenize(Blackhole sink) {
    Tokenizer tokenizer = Tokenizer.of(false);
    for (String line : lines) {
      sink.consume(tokenizer.tokenize(line));
    }
  }

  private LineReader reader() {
    return LineReader.of(new ByteArrayInputStream(bytes), "the corpus");
  }
}
