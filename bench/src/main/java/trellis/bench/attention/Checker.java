package trellis.bench.attention;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.bench.checks.Deviation;
import trellis.bench.checks.Rejection;
import trellis.bench.checks.Staging;
import trellis.bench.kernels.AttentionShape;
import trellis.kernels.Attention;
import trellis.kernels.Attention.Extras;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.attention.AttentionCode;
import trellis.kernels.cuda.attention.AttentionHooks;

/** Holds variants to the f64 oracle, on batches that are small enough to judge in full. */
final class Checker {
  /** A batch's stated limit is usually far above its lengths. */
  private static final int LOOSE_LIMIT = 80;

  /** Longer sentences are judged by samples, in {@link FullSize}. */
  private static final int LONGEST = 1056;

  private static final double NUDGE = 1.0 / 64;

  /** What a shape's check found: the largest relative error, and unfused attention's. */
  record Errors(double own, double unfused) {}

  private enum Setting {
    TRAINING,
    HARD_INPUTS,
    SEARCH
  }

  private record Question(AttentionShape batch, @Nullable AttentionHooks hooks, Setting setting) {}

  private record Answer(
      List<double[][]> inputs, Extras extras, List<double[][]> exact, List<double[][]> unfused) {}

  private final CudaDevice device;
  private final RandomGenerator random;
  private final Inputs inputs;
  private final Staging lasting;
  private final Map<Question, Answer> answers = new HashMap<>();

  /** What it keeps on the device stays until that closes. */
  Checker(CudaDevice device, RandomGenerator random) {
    this.device = device;
    this.random = random;
    inputs = new Inputs(device.precision(), random);
    lasting = new Staging(device);
  }

  /** Checks awkward lengths in self, causal and cross attention, hard inputs, and then search. */
  void checkAwkward(Candidate candidate, int heads, int keyHeads) {
    var like = new AttentionShape(List.of(), List.of(), heads, keyHeads, candidate.headSize, false);
    List<Integer> lengths = List.of(1, 15, 17, 0, 63, 65);
    check(candidate, like.with(lengths, lengths, false), LOOSE_LIMIT);
    check(candidate, like.with(lengths, lengths, true), LOOSE_LIMIT);
    check(
        candidate,
        like.with(List.of(0, 2, 1, 33, 5), List.of(3, 0, 1, 16, 70), false),
        LOOSE_LIMIT);
    List<Integer> hard = List.of(70, 20, 12, 20);
    List<Integer> one = List.of(37);
    AttentionCode code = candidate.entry.variant().contents();
    for (boolean causal : new boolean[] {false, true}) {
      checkHard(candidate, like.with(hard, hard, causal), LOOSE_LIMIT);
      if (candidate.hooks != null || (causal && code.hasStep())) {
        checkSearch(candidate, like.with(one, one, causal));
      }
      if (candidate.attention.needs().parameters() > 0) {
        checkParameters(candidate, like.with(List.of(5, 37), List.of(5, 37), causal));
      }
    }
  }

  /** Checks a few sentences of a shape, which is enough to run the code that is then timed. */
  Errors checkShape(Candidate candidate, Shape shape, boolean causal) {
    int length = Math.min(shape.length(), LONGEST);
    int sentences = Math.min(shape.sentences(), Math.clamp(128 / length, length > 512 ? 1 : 2, 16));
    int keyHeads =
        length > 128 ? Math.min(shape.keyHeads(), length > 512 ? 1 : 2) : shape.keyHeads();
    List<Integer> lengths = Collections.nCopies(sentences, length);
    int heads = keyHeads * (shape.heads() / shape.keyHeads());
    var batch = new AttentionShape(lengths, lengths, heads, keyHeads, shape.headSize(), causal);
    Errors errors = check(candidate, batch, length);
    if (length > LOOSE_LIMIT) {
      checkHard(candidate, batch.with(List.of(length), List.of(length), causal), length);
    }
    return errors;
  }

  private Errors check(Candidate candidate, AttentionShape batch, int maxLength) {
    Answer answer = answer(candidate, batch, maxLength, Setting.TRAINING);
    try (Trial trial = trial(batch, maxLength, answer)) {
      List<double[][]> results = trial.run(candidate.attention);
      double own = 0;
      double unfused = 0;
      for (int i = 0; i < results.size(); i++) {
        double error = judge(candidate, Judge.NAMES.get(i), i, batch, results.get(i), answer);
        own = i == 0 || candidate.entry.hasBackward() ? Math.max(own, error) : own;
        unfused = Math.max(unfused, unfusedError(answer, i));
      }
      // The yardstick takes the same slopes, which the oracle takes from differences.
      if (candidate.entry.variant().contents().changesRows()
          && unfused > 0.05 + 5 * unfusedError(answer, 0)) {
        throw new Rejection(
            "the slope of query() or key() is not its derivative: compute with each Score, not"
                + " with its value");
      }
      trial.requireRepeats(candidate.attention, results);
      return new Errors(own, unfused);
    } catch (Rejection fault) {
      throw within(batch, fault);
    }
  }

  private static double unfusedError(Answer answer, int result) {
    return Deviation.of(answer.unfused().get(result), answer.exact().get(result), 0).norm();
  }

  private static double judge(
      Candidate candidate, String name, int i, AttentionShape batch, double[][] found, Answer to) {
    return candidate.judge.require(name, i, batch, found, to.exact().get(i), to.unfused().get(i));
  }

  private void checkHard(Candidate candidate, AttentionShape batch, int maxLength) {
    Answer answer = answer(candidate, batch, maxLength, Setting.HARD_INPUTS);
    try (Trial trial = trial(batch, maxLength, answer)) {
      List<double[][]> results = trial.run(candidate.attention);
      for (int i = 0; i < results.size(); i++) {
        candidate.judge.requireRobust(
            i, batch, results.get(i), answer.exact().get(i), answer.unfused().get(i));
      }
    } catch (Rejection fault) {
      throw within(batch, fault);
    }
  }

  private void checkSearch(Candidate candidate, AttentionShape batch) {
    Answer answer = answer(candidate, batch, LOOSE_LIMIT, Setting.SEARCH);
    try (Trial trial = trial(batch, LOOSE_LIMIT, answer)) {
      judge(candidate, "out in search", 0, batch, trial.runAsSearch(candidate.attention), answer);
    }
  }

  /** Compares the parameters' gradient with the oracle's differences along a random direction. */
  private void checkParameters(Candidate candidate, AttentionShape batch) {
    Answer answer = answer(candidate, batch, LOOSE_LIMIT, Setting.TRAINING);
    try (Trial trial = trial(batch, LOOSE_LIMIT, answer);
        Staging staging = new Staging(device)) {
      double[][] gradient = trial.parameterGradient(candidate.attention);
      double[][] values = staging.read(Objects.requireNonNull(answer.extras().parameters()));
      double[][] direction = inputs.normal(values.length, values[0].length);
      double difference = 0;
      for (int sign : new int[] {-1, 1}) {
        double[][] moved = new double[values.length][values[0].length];
        for (int h = 0; h < moved.length; h++) {
          for (int p = 0; p < moved[h].length; p++) {
            moved[h][p] = values[h][p] + sign * NUDGE * direction[h][p];
          }
        }
        var extras = new Extras(staging.put(DataType.F32, moved), answer.extras().key(), 0);
        double[][] out =
            candidate.oracle(batch.causal(), extras).solve(batch, answer.inputs()).getFirst();
        difference += sign * dot(out, answer.inputs().getLast()) / (2 * NUDGE);
      }
      double claimed = dot(gradient, direction);
      if (!(Math.abs(claimed - difference) <= 0.02 + 0.03 * Math.sqrt(dot(gradient, gradient)))) {
        throw new Rejection(
            "the parameters' gradient gives the slope %s, but differences give %s: compute with each Score, not with its value"
                .formatted((float) claimed, (float) difference));
      }
    }
  }

  private static double dot(double[][] x, double[][] y) {
    return IntStream.range(0, x.length).mapToDouble(row -> Oracle.dot(x[row], y[row])).sum();
  }

  private Trial trial(AttentionShape batch, int maxLength, Answer answer) {
    return new Trial(device, batch, maxLength, answer.inputs(), answer.extras());
  }

  private Answer answer(Candidate candidate, AttentionShape batch, int maxLength, Setting setting) {
    return answers.computeIfAbsent(
        new Question(batch, candidate.hooks, setting),
        _ -> {
          List<double[][]> values = inputs.of(batch, setting == Setting.HARD_INPUTS);
          Extras extras = extras(candidate.attention, batch.heads(), setting != Setting.SEARCH);
          List<double[][]> exact = candidate.oracle(batch.causal(), extras).solve(batch, values);
          try (Trial trial = new Trial(device, batch, maxLength, values, extras)) {
            return new Answer(values, extras, exact, trial.run(candidate.unfused));
          }
        });
  }

  /** Random parameters, since zeros would hide a wrong index, and in training a random key. */
  Extras extras(Attention attention, int heads, boolean training) {
    int count = attention.needs().parameters();
    Matrix parameters = count == 0 ? null : lasting.put(DataType.F32, inputs.normal(heads, count));
    Matrix key = training ? lasting.ints(random.nextInt(), random.nextInt()) : null;
    return new Extras(parameters, key, 0);
  }

  private static Rejection within(AttentionShape batch, Rejection fault) {
    List<Integer> queries = batch.queries();
    String lengths =
        Collections.frequency(queries, queries.getFirst()) == queries.size()
            ? "length " + queries.getFirst()
            : queries.equals(batch.keys())
                ? "lengths " + queries
                : "queries " + queries + ", keys " + batch.keys();
    return new Rejection(
        "%s (%s%s, heads of %s%s)"
            .formatted(
                fault.getMessage(),
                batch.causal() ? "causal, " : "",
                lengths,
                batch.headSize(),
                batch.headsPerKey() > 1 ? " in groups of " + batch.headsPerKey() : ""));
  }
}
