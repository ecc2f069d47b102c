package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.MIN_LENGTH;
import static trellis.kernels.JobTable.SEED;
import static trellis.kernels.JobTable.UNSCORED;

import java.util.Arrays;
import trellis.kernels.Beams;
import trellis.kernels.Dropout;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * Each row's candidates: the end token in place 0, then its best choices in order, then each
 * chain's next token. Of equal choices, the lower id comes first.
 */
record BeamCandidates(Beams.Settings settings, Floats scores, Ints tokens, Ints owed) {
  static final float NONE = Float.NEGATIVE_INFINITY;
  private static final float LN_2 = 0.6931472f;

  /**
   * A live row.
   *
   * @param output its tokens so far
   * @param limit the length at which it must end
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Hypothesis(int row, int[] output, float score, int limit, BeamRules rules) {}

  /** How many places a job uses. */
  int width(BeamRules rules) {
    return 1 + settings.choices() + rules.get(CHAINS);
  }

  void clear(int row) {
    Arrays.fill(scores.data(), scores.at(row), scores.at(row) + scores.columns(), NONE);
  }

  void propose(Hypothesis from, Floats logits, Scratch scratch) {
    int row = from.row();
    int position = from.output().length;
    BeamRules rules = from.rules();
    int forced = position + 1 >= from.limit() ? settings.end() : rules.forced(position);
    Arrays.fill(tokens.data(), tokens.at(row), tokens.at(row) + width(rules), -1);
    if (forced >= 0) {
      tokens.set(row, forced == settings.end() ? 0 : 1, forced);
    } else {
      if (position + 1 >= rules.get(MIN_LENGTH)) {
        tokens.set(row, 0, settings.end());
      }
      listChoices(from, logits);
      listDueTokens(row, rules);
    }

    float[] x = logits.data();
    int at = logits.at(row);
    int classes = settings.classes();
    float max = Spans.max(x, at, classes);
    float sum = Spans.exp(x, at, max, scratch.floats(0, classes), 0, classes);
    float logSum = (float) StrictMath.log(sum);
    for (int place = 0; place < width(rules); place++) {
      int token = tokens.get(row, place);
      if (token >= 0) {
        float score =
            from.score() + (position < rules.get(UNSCORED) ? 0 : x[at + token] - max - logSum);
        int lacking = place == 0 ? rules.owed(row) : rules.owedAfter(row, token);
        boolean fits = place == 0 || position + 2 + lacking <= from.limit();
        scores.set(row, place, Float.isFinite(score) && fits ? score : NONE);
        owed.set(row, place, lacking);
      }
    }
  }

  /** Leaves in the scores what it ranks the choices by. */
  private void listChoices(Hypothesis from, Floats logits) {
    int row = from.row();
    float[] x = logits.data();
    int at = logits.at(row);
    int limit = settings.choiceLimit();
    int last = settings.choices();
    if (settings.draw().isRandom() && settings.draw().topK() == 0) {
      int key = keyOfStep(from.rules(), from.output().length);
      float inverse = 1 / settings.draw().temperature();
      for (int token = settings.firstChoice(); token < limit; token++) {
        int bits = Dropout.hash(token, key, ~key);
        float scaled = x[at + token] * inverse;
        // The bits' leading zeros bound the noise, which saves nearly all the logarithms.
        if (scaled + (Integer.numberOfLeadingZeros(bits) + 2) * LN_2 > scores.get(row, last)) {
          offer(from, token, scaled + gumbel(bits));
        }
      }
      return;
    }
    int token = Spans.firstAbove(x, at, settings.firstChoice(), limit, NONE);
    while (token < limit) {
      offer(from, token, x[at + token]);
      token = Spans.firstAbove(x, at, token + 1, limit, scores.get(row, last));
    }
  }

  private void offer(Hypothesis from, int token, float rank) {
    int row = from.row();
    int place = settings.choices();
    if (!(rank > scores.get(row, place))
        || (from.rules().canBar() && from.rules().bars(from.output(), token))) {
      return;
    }
    for (; place > 1 && rank > scores.get(row, place - 1); place--) {
      scores.set(row, place, scores.get(row, place - 1));
      tokens.set(row, place, tokens.get(row, place - 1));
    }
    scores.set(row, place, rank);
    tokens.set(row, place, token);
  }

  private void listDueTokens(int row, BeamRules rules) {
    for (int chain = 0; chain < rules.get(CHAINS); chain++) {
      int place = 1 + settings.choices() + chain;
      int due = rules.due(row, chain);
      if (Arrays.stream(tokens.data(), tokens.at(row), tokens.at(row) + place)
          .noneMatch(listed -> listed == due)) {
        tokens.set(row, place, due);
      }
    }
  }

  /** What a draw ranks a candidate by: the highest is a sample (the Gumbel-max trick). */
  float noisyScore(int row, int place, BeamRules rules, int position) {
    int key = keyOfStep(rules, position);
    return scores.get(row, place) / settings.draw().temperature()
        + gumbel(Dropout.hash(tokens.get(row, place), key, ~key));
  }

  private static int keyOfStep(BeamRules rules, int position) {
    return Dropout.hash(position, rules.get(SEED), ~rules.get(SEED));
  }

  private static float gumbel(int bits) {
    float uniform = Math.min((Integer.toUnsignedLong(bits) + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
    return (float) -StrictMath.log(-StrictMath.log1p(-uniform));
  }
}
