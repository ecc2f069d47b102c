package trellis.text.scoring;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import trellis.text.InputException;
import trellis.text.Lines;

/**
 * Paired bootstrap resampling (Koehn, 2004): every system is scored on the same test sets, each
 * drawn with replacement from the real one. The same seed gives the same results.
 *
 * @param oneSided whether to use sacreBLEU's test, for comparison with published p-values. They are
 *     about half as large, so it finds two equal systems different one time in nine at p &lt; 0.05
 */
public record PairedBootstrap(int samples, long seed, boolean oneSided) {
  public static final int DEFAULT_SAMPLES = 1000;
  public static final long DEFAULT_SEED = 12345;
  private static final int MAX_SAMPLES = 1_000_000;

  /**
   * One system's result.
   *
   * @param value the score on the real test set
   * @param mean the mean score of the samples
   * @param low the lower end of the 95% interval
   * @param high its upper end
   * @param pValue how often chance gives so large a difference from the baseline, either way; 1 for
   *     the baseline
   */
  public record Result(double value, double mean, double low, double high, double pValue) {
    /** Half the interval's width, which sacreBLEU prints after ±. */
    public double margin() {
      return (high - low) / 2;
    }
  }

  public PairedBootstrap {
    if (samples < 1 || samples > MAX_SAMPLES) {
      throw new InputException(
          "the bootstrap takes 1 to " + MAX_SAMPLES + " samples, not " + samples);
    }
  }

  /** The two-sided test. */
  public PairedBootstrap(int samples, long seed) {
    this(samples, seed, /* oneSided= */ false);
  }

  public PairedBootstrap() {
    this(DEFAULT_SAMPLES, DEFAULT_SEED);
  }

  /** A result for each system's output. The first system is the baseline. */
  public List<Result> compare(
      CorpusMetric metric, List<List<String>> systems, List<List<String>> references) {
    List<int[][]> statistics = new ArrayList<>();
    for (List<String> system : systems) {
      statistics.add(metric.corpusStatistics(system, references));
    }
    return compare(metric, statistics);
  }

  /**
   * A result for each system's {@link CorpusMetric#corpusStatistics}. The first is the baseline.
   */
  public List<Result> compare(CorpusMetric metric, List<int[][]> systems) {
    double[][] sampled = resample(metric, systems);
    double baseline = metric.value(metric.sum(systems.getFirst()));
    List<Result> results = new ArrayList<>();
    for (int system = 0; system < sampled.length; system++) {
      double value = metric.value(metric.sum(systems.get(system)));
      double pValue = pValue(sampled[0], sampled[system], Math.abs(value - baseline));
      double[] sorted = sampled[system].clone();
      Arrays.sort(sorted);
      int tail = samples / 40;
      results.add(
          new Result(value, mean(sorted), sorted[tail], sorted[samples - 1 - tail], pValue));
    }
    return results;
  }

  /**
   * Scores by [system][sample]. A sample is how often it drew each sentence, so each of its totals
   * is one dot product over contiguous memory.
   */
  private double[][] resample(CorpusMetric metric, List<int[][]> systems) {
    int sentences = systems.getFirst().length;
    int[][][] columns = new int[systems.size()][][];
    for (int system = 0; system < columns.length; system++) {
      Lines.requireSameCount(
          "the baseline", sentences, "another system", systems.get(system).length);
      columns[system] = transpose(systems.get(system), metric.width());
    }
    var random = new SplittableRandom(seed);
    double[][] sampled = new double[columns.length][samples];
    int[] draws = new int[sentences];
    long[] totals = new long[metric.width()];
    for (int sample = 0; sample < samples; sample++) {
      draw(random, draws);
      for (int system = 0; system < columns.length; system++) {
        for (int i = 0; i < totals.length; i++) {
          totals[i] = dot(draws, columns[system][i]);
        }
        sampled[system][sample] = metric.value(totals);
      }
    }
    return sampled;
  }

  /** Centring the sampled differences makes them those of two equally good systems. */
  private double pValue(double[] baseline, double[] system, double observed) {
    double[] differences = new double[samples];
    for (int i = 0; i < samples; i++) {
      differences[i] = oneSided ? Math.abs(system[i] - baseline[i]) : system[i] - baseline[i];
    }
    double centre = mean(differences);
    int asLarge = 0;
    for (double difference : differences) {
      double chance = oneSided ? difference - centre : Math.abs(difference - centre);
      // Ties count, or a system would differ significantly from itself.
      if (chance >= observed) {
        asLarge++;
      }
    }
    return (asLarge + 1.0) / (samples + 1);
  }

  private static void draw(SplittableRandom random, int[] draws) {
    Arrays.fill(draws, 0);
    for (int i = 0; i < draws.length; i++) {
      draws[(int) Math.unsignedMultiplyHigh(random.nextLong(), draws.length)]++;
    }
  }

  private static long dot(int[] draws, int[] column) {
    long sum = 0;
    for (int i = 0; i < draws.length; i++) {
      sum += (long) draws[i] * column[i];
    }
    return sum;
  }

  private static int[][] transpose(int[][] rows, int width) {
    int[][] columns = new int[width][rows.length];
    for (int row = 0; row < rows.length; row++) {
      for (int column = 0; column < width; column++) {
        columns[column][row] = rows[row][column];
      }
    }
    return columns;
  }

  private static double mean(double[] values) {
    double sum = 0;
    for (double value : values) {
      sum += value;
    }
    return sum / values.length;
  }
}
