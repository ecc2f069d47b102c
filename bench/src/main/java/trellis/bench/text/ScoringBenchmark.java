package trellis.bench.text;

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
import trellis.text.Lines;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;
import trellis.text.scoring.PairedBootstrap;
import trellis.text.scoring.Score;

/** One test set scored from its lines, tokenising included. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
public class ScoringBenchmark {
  private static final int GENERATED_SENTENCES = 2000;

  /** A file of references, or nothing for generated ones. */
  @Param("")
  public String reference;

  /** A file of translations, or nothing for the references with words replaced. */
  @Param("")
  public String output;

  private List<List<String>> references;
  private List<String> hypotheses;
  private List<String> baseline;

  @Setup
  public void load() {
    List<String> lines =
        reference.isEmpty()
            ? GeneratedText.sentences(GENERATED_SENTENCES)
            : Lines.read(Path.of(reference));
    references = List.of(lines);
    hypotheses =
        output.isEmpty() ? GeneratedText.mistranslated(lines, 2) : Lines.read(Path.of(output));
    baseline = GeneratedText.mistranslated(lines, 3);
  }

  @Benchmark
  public Score bleu() {
    return new Bleu().score(hypotheses, references);
  }

  @Benchmark
  public Score chrf() {
    return new Chrf().score(hypotheses, references);
  }

  @Benchmark
  public List<PairedBootstrap.Result> bootstrap() {
    return new PairedBootstrap().compare(new Bleu(), List.of(baseline, hypotheses), references);
  }
}
