package trellis.smt.align;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.ObjIntConsumer;
import trellis.smt.storage.Corpus;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;
import trellis.text.settings.Flag;

/**
 * Aligns a parallel corpus with a hidden Markov model in each direction, trained by agreement
 * (Liang, Taskar and Klein 2006). Both count a link as the product of their posteriors, so one
 * table of link counts serves the two.
 */
public final class Aligner {
  /** The most words on one side of a pair: memory grows with the product of the two sides. */
  public static final int MAX_WORDS = 4000;

  private static final int CHUNK = 64;
  private static final float FLOOR = 1e-12f;
  private static final float RESERVE_PER_WORD = 0.001f;
  private static final float MOST_RESERVE = 10;

  /** Smaller link counts are dropped, which spares most of the writes to the large table. */
  private static final float NEGLIGIBLE = 1e-7f;

  /**
   * How to align.
   *
   * @param stem words that share this many first letters count as one; 0 keeps words whole
   */
  public record Settings(
      int model1Passes,
      int hmmPasses,
      @Flag(name = "--stem", help = "Align words by their first N letters, or whole if 0.")
          int stem,
      @Flag(
              name = "--merge",
              label = "NAME",
              help = "How to join the two directions' links: ${COMPLETION-CANDIDATES}.")
          Merge merge) {
    public static final Settings DEFAULT = new Settings(5, 5, 5, Merge.GROW_DIAG_FINAL_AND);

    public Settings {
      if (model1Passes < 1 || hmmPasses < 1 || stem < 0) {
        throw new InputException("alignment needs a pass of each model, and a stem of 0 or more");
      }
    }
  }

  private final Workspace workspace;
  private final Side source;
  private final Side target;
  private final WordPairs pairs;
  private final ExpectedCounts links;

  private Aligner(Stems sourceStems, Stems targetStems, Workspace workspace) {
    this.workspace = workspace;
    boolean shared = workspace.threads() > 1;
    source = new Side(sourceStems, targetStems, shared);
    target = new Side(targetStems, sourceStems, shared);
    pairs = new WordPairs(sourceStems, targetStems, workspace);
    links = new ExpectedCounts(pairs.size(), shared);
    Arrays.fill(links.totals, 1);
  }

  /** The links of each pair of lines in two tokenised files. */
  public static List<Links> align(
      Path source, Path target, Settings settings, Workspace workspace) {
    Corpus sourceText = read(source);
    Corpus targetText = read(target);
    Lines.requireSameCount(source, sourceText.size(), target, targetText.size());
    return align(sourceText, targetText, settings, workspace);
  }

  private static Corpus read(Path file) {
    var corpus = new Corpus();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        List<String> words = Lines.words(line);
        if (words.size() > MAX_WORDS) {
          throw lines.error(words.size() + " words, and the aligner's limit is " + MAX_WORDS);
        }
        corpus.add(words);
      }
    }
    return corpus;
  }

  /** The links of each pair. A pair with an empty side has none. */
  public static List<Links> align(
      Corpus source, Corpus target, Settings settings, Workspace workspace) {
    if (source.size() != target.size()) {
      throw new IllegalArgumentException(source.size() + " sentences against " + target.size());
    }
    for (int s = 0; s < source.size(); s++) {
      if (Math.max(source.sentence(s).length, target.sentence(s).length) > MAX_WORDS) {
        throw new IllegalArgumentException("pair " + (s + 1) + " is over " + MAX_WORDS + " words");
      }
    }
    var aligner =
        new Aligner(
            new Stems(source, settings.stem()), new Stems(target, settings.stem()), workspace);
    int passes = settings.model1Passes() + settings.hmmPasses();
    for (int pass = 0; pass < passes; pass++) {
      aligner.train(pass >= settings.model1Passes());
      workspace.log().accept("alignment pass " + (pass + 1) + " of " + passes);
    }
    var result = new Links[source.size()];
    Arrays.fill(result, Links.NONE);
    aligner.sweep(true, (worker, s) -> result[s] = worker.decode(settings.merge()));
    return List.of(result);
  }

  private void train(boolean ordered) {
    sweep(ordered, (worker, _) -> worker.count(ordered));
    links.finishPass();
    source.finishPass();
    target.finishPass();
  }

  /** Infers the posteriors of each pair that has two sides, and hands them to {@code use}. */
  private void sweep(boolean ordered, ObjIntConsumer<Worker> use) {
    int sentences = source.stems.sentences();
    workspace.forEach(
        Math.ceilDiv(sentences, CHUNK),
        () -> {
          var worker = new Worker();
          return chunk -> {
            for (int s = chunk * CHUNK; s < Math.min(sentences, (chunk + 1) * CHUNK); s++) {
              if (worker.infer(s, ordered)) {
                use.accept(worker, s);
              }
            }
          };
        });
  }

  /** What is known of one language's words, and of the model that predicts them. */
  private static final class Side {
    final Stems stems;
    final ExpectedCounts linked;
    final ExpectedCounts unlinked;
    final ExpectedCounts jumps;
    final float[] buckets = new float[Lattice.BUCKETS];
    float allUnlinked = 1;

    /**
     * A count held back for the words that each has not met. Without it a rare word gives a high
     * probability to everything in its sentence, and collects their links.
     */
    final float reserve;

    Side(Stems stems, Stems others, boolean shared) {
      this.stems = stems;
      reserve = Math.min(MOST_RESERVE, RESERVE_PER_WORD * others.size());
      linked = new ExpectedCounts(stems.size(), shared);
      unlinked = new ExpectedCounts(stems.size(), shared);
      jumps = new ExpectedCounts(Lattice.BUCKETS, shared);
      Arrays.fill(linked.totals, 1);
      Arrays.fill(unlinked.totals, 1);
      Arrays.fill(buckets, 1);
    }

    void finishPass() {
      linked.finishPass();
      allUnlinked = unlinked.finishPass();
      jumps.finishPass();
      for (int b = 0; b < buckets.length; b++) {
        buckets[b] = jumps.totals[b] + 1;
      }
    }

    /** Fills in what does not depend on the other side's words. */
    void prepare(int[] words, Lattice predicting, float[] inverseTotals) {
      for (int k = 0; k < words.length; k++) {
        predicting.nullEmission[k] = unlinked.totals[words[k]] / (allUnlinked + FLOOR) + FLOOR;
        inverseTotals[k] = 1 / (linked.totals[words[k]] + reserve);
      }
    }

    void count(int[] words, float[] linkMass, Lattice predicting, boolean ordered) {
      for (int k = 0; k < words.length; k++) {
        linked.add(words[k], linkMass[k]);
        unlinked.add(words[k], predicting.nullPosterior[k]);
      }
      for (int b = 0; ordered && b < Lattice.BUCKETS; b++) {
        jumps.add(b, predicting.jumps[b]);
      }
    }
  }

  /** One thread's buffers. Source positions are j, and target positions i. */
  private final class Worker {
    private final Lattice ofSource = new Lattice();
    private final Lattice ofTarget = new Lattice();
    private final float[] bySource = new float[MAX_WORDS];
    private final float[] byTarget = new float[MAX_WORDS];
    private int[] grid = {};
    private int[] f = {};
    private int[] e = {};

    boolean infer(int sentence, boolean ordered) {
      f = source.stems.of(sentence);
      e = target.stems.of(sentence);
      if (f.length == 0 || e.length == 0) {
        return false;
      }
      if (grid.length < f.length * e.length) {
        grid = new int[f.length * e.length];
      }
      pairs.read(sentence, grid);
      ofSource.resize(f.length, e.length);
      ofTarget.resize(e.length, f.length);
      source.prepare(f, ofSource, bySource);
      target.prepare(e, ofTarget, byTarget);
      fillEmissions();
      if (ordered) {
        ofSource.infer(source.buckets);
        ofTarget.infer(target.buckets);
      } else {
        ofSource.inferWithoutOrder();
        ofTarget.inferWithoutOrder();
      }
      return true;
    }

    private void fillEmissions() {
      // A loop of loads alone, so that many cache misses overlap.
      float[] counts = ofSource.emission;
      for (int cell = 0; cell < f.length * e.length; cell++) {
        counts[cell] = links.totals[grid[cell]];
      }
      for (int j = 0; j < f.length; j++) {
        for (int i = 0; i < e.length; i++) {
          float count = counts[j * e.length + i];
          ofSource.emission[j * e.length + i] = count * byTarget[i] + FLOOR;
          ofTarget.emission[i * f.length + j] = count * bySource[j] + FLOOR;
        }
      }
    }

    void count(boolean ordered) {
      Arrays.fill(byTarget, 0, e.length, 0);
      for (int j = 0; j < f.length; j++) {
        float mass = 0;
        for (int i = 0; i < e.length; i++) {
          float both = ofSource.posterior[j * e.length + i] * ofTarget.posterior[i * f.length + j];
          if (both > NEGLIGIBLE) {
            links.add(grid[j * e.length + i], both);
            mass += both;
            byTarget[i] += both;
          }
        }
        bySource[j] = mass;
      }
      source.count(f, bySource, ofSource, ordered);
      target.count(e, byTarget, ofTarget, ordered);
    }

    Links decode(Merge merge) {
      var forward = new IntArrayList();
      for (int i = 0; i < e.length; i++) {
        int j = ofTarget.best(i);
        if (j >= 0) {
          forward.add(Links.pack(j, i));
        }
      }
      var reverse = new IntArrayList();
      for (int j = 0; j < f.length; j++) {
        int i = ofSource.best(j);
        if (i >= 0) {
          reverse.add(Links.pack(j, i));
        }
      }
      return merge.apply(
          Links.of(forward.toIntArray()), Links.of(reverse.toIntArray()), f.length, e.length);
    }
  }
}
