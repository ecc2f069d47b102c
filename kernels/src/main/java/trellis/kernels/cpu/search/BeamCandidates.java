package trellis.kernels.cpu.search;

import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.MIN_LENGTH;
import static trellis.kernels.JobTable.UNSCORED;

import java.util.Arrays;
import trellis.kernels.Beams;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Ints;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Spans;

/**
 * Each row's candidates: the end token in place 0, then its best choices in order, then each
 * chain's next token. Of equal choices, the lower id comes first.
 */
record BeamCandidates(
    Beams.Settings settings, Ints special, Floats scores, Ints tokens, Ints owed, Floats floors) {
  static final float NONE = Float.NEGATIVE_INFINITY;

  /**
   * A live row.
   *
   * @param output its tokens so far
   * @param limit the length at which it must end
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Hypothesis(
      int row, int[] output, float score, int limit, BeamRules rules, BeamDraw draw) {}

  /** How many places a job uses. */
  int width(BeamRules rules, BeamDraw draw) {
    return 1 + draw.choices(settings.beam()) + rules.get(CHAINS);
  }

  void clear(int row) {
    Arrays.fill(scores.data(), scores.at(row), scores.at(row) + scores.columns(), NONE);
  }

  void propose(Hypothesis from, Floats logits, Scratch scratch) {
    int row = from.row();
    int position = from.output().length;
    BeamRules rules = from.rules();
    float[] x = logits.data();
    int at = logits.at(row);
    int classes = settings.classes();
    boolean free = position + 1 < from.limit() && rules.forced(position) < 0;
    for (int i = 0; free && i < settings.excluded(); i++) {
      x[at + special.get(settings.ends() + i)] = NONE;
    }
    float max = Spans.max(x, at, classes);
    floors.set(0, row, from.draw().floor(x, at, classes, max, scratch.floats(0, classes)));

    int width = width(rules, from.draw());
    Arrays.fill(tokens.data(), tokens.at(row), tokens.at(row) + width, -1);
    if (position + 1 >= from.limit()) {
      tokens.set(row, 0, bestEnd(from, logits));
    } else if (rules.forced(position) >= 0) {
      tokens.set(row, 1, rules.forced(position));
    } else {
      if (position + 1 >= rules.get(MIN_LENGTH)) {
        tokens.set(row, 0, bestEnd(from, logits));
      }
      listChoices(from, logits);
      listDueTokens(from);
    }

    float sum = Spans.exp(x, at, max, scratch.floats(0, classes), 0, classes);
    float logSum = (float) StrictMath.log(sum);
    for (int place = 0; place < width; place++) {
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

  /** What a row ranks a token by. */
  float rank(BeamDraw draw, Floats logits, int row, int token) {
    return draw.rank(logits.get(row, token), token, floors.get(0, row));
  }

  private int bestEnd(Hypothesis from, Floats logits) {
    int best = special.get(0);
    for (int i = 1; i < settings.ends(); i++) {
      if (rank(from.draw(), logits, from.row(), special.get(i))
          > rank(from.draw(), logits, from.row(), best)) {
        best = special.get(i);
      }
    }
    return best;
  }

  /** Leaves in the scores what it ranks the choices by. */
  private void listChoices(Hypothesis from, Floats logits) {
    int row = from.row();
    float[] x = logits.data();
    int at = logits.at(row);
    int limit = settings.choiceLimit();
    BeamDraw draw = from.draw();
    int last = draw.choices(settings.beam());
    if (draw.isAmongAll()) {
      float floor = floors.get(0, row);
      for (int token = 0; token < limit; token++) {
        if (draw.rankBound(x[at + token], token, floor) > scores.get(row, last)) {
          offer(from, token, draw.rank(x[at + token], token, floor));
        }
      }
      return;
    }
    int token = Spans.firstAbove(x, at, 0, limit, NONE);
    while (token < limit) {
      offer(from, token, x[at + token]);
      token = Spans.firstAbove(x, at, token + 1, limit, scores.get(row, last));
    }
  }

  private void offer(Hypothesis from, int token, float rank) {
    int row = from.row();
    int place = from.draw().choices(settings.beam());
    if (!(rank > scores.get(row, place))
        || isSpecial(token)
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

  private boolean isSpecial(int token) {
    for (int i = 0; i < special.columns(); i++) {
      if (special.get(i) == token) {
        return true;
      }
    }
    return false;
  }

  private void listDueTokens(Hypothesis from) {
    int row = from.row();
    BeamRules rules = from.rules();
    for (int chain = 0; chain < rules.get(CHAINS); chain++) {
      int place = 1 + from.draw().choices(settings.beam()) + chain;
      int due = rules.due(row, chain);
      if (Arrays.stream(tokens.data(), tokens.at(row), tokens.at(row) + place)
          .noneMatch(listed -> listed == due)) {
        tokens.set(row, place, due);
      }
    }
  }
}
