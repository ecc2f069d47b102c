package trellis.kernels;

import static java.util.Comparator.comparingDouble;
import static java.util.Comparator.comparingInt;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.kernels.BeamOracle.Setup;

/** Beam search by its definition, and exhaustive search, for one job at a time. */
record BeamOracle(Setup settings, Model model) {
  /** What a search's jobs share. Hypotheses show the first end, whichever ended them. */
  record Setup(
      int beam,
      int classes,
      int choiceLimit,
      List<Integer> ends,
      List<Integer> excluded,
      List<Integer> barred,
      float lengthPenalty,
      Beams.Draw draw) {
    int end() {
      return ends.getFirst();
    }

    int[] special() {
      return Stream.of(ends, excluded, barred).flatMap(List::stream).mapToInt(id -> id).toArray();
    }

    Beams.Settings onDevice() {
      return new Beams.Settings(
          beam, classes, choiceLimit, ends.size(), excluded.size(), lengthPenalty, draw.isRandom());
    }
  }

  /** The one token that may repeat at length. */
  static final int REPEATABLE = 5;

  /** The logits that follow a prefix, which lacks the begin token. */
  interface Model {
    double[] logits(int job, List<Integer> prefix);
  }

  record Job(int minLength, int maxLength, TokenRules rules) {
    Job(int minLength, int maxLength, int... forced) {
      this(minLength, maxLength, TokenRules.NONE.withPrefix(forced, 0));
    }
  }

  /** The tokens of a finished hypothesis include the end token. */
  record Hypothesis(List<Integer> tokens, double score) {}

  /** The finished hypotheses, best first. A beam of 1 must have no required phrases. */
  List<Hypothesis> beamSearch(int id, Job job) {
    int beam = settings.beam();
    List<Hypothesis> finished = List.of();
    List<Hypothesis> live = List.of(new Hypothesis(List.of(), 0));
    while (!live.isEmpty()) {
      List<Hypothesis> candidates =
          live.stream()
              .flatMap(h -> proposals(id, job, h))
              .sorted(comparingDouble(h -> -h.score()))
              .toList();
      List<Hypothesis> kept = byTurns(job, candidates.stream().filter(h -> !ends(h)).toList());
      Stream<Hypothesis> ended =
          candidates.stream()
              .filter(h -> owed(job, h.tokens()) == 0 && (ends(h) || kept.contains(h)))
              .limit(beam)
              .filter(this::ends);
      finished = ranked(Stream.concat(finished.stream(), ended)).stream().limit(beam).toList();
      live = kept;
      if (finished.size() == beam
          && !live.isEmpty()
          && merit(live.getFirst()) <= merit(finished.getFirst())) {
        break;
      }
    }
    return finished;
  }

  private List<Hypothesis> byTurns(Job job, List<Hypothesis> sorted) {
    List<Hypothesis> left = new ArrayList<>(sorted);
    List<Hypothesis> picked = new ArrayList<>();
    while (picked.size() < settings.beam() && !left.isEmpty()) {
      List<Hypothesis> open =
          new ArrayList<>(job.rules().chains().isEmpty() ? left.subList(0, 1) : left);
      for (int turn = 0; !open.isEmpty() && picked.size() < settings.beam(); turn++) {
        int sign = turn % 2 == 0 ? 1 : -1;
        Hypothesis pick =
            sign > 0
                ? open.getFirst()
                : Collections.min(open, comparingInt(h -> owed(job, h.tokens())));
        open.removeIf(h -> sign * owed(job, h.tokens()) >= sign * owed(job, pick.tokens()));
        left.remove(pick);
        picked.add(pick);
      }
    }
    return picked;
  }

  private Stream<Hypothesis> proposals(int id, Job job, Hypothesis h) {
    List<Hypothesis> all = extensions(id, job, h).sorted(comparingDouble(c -> -c.score())).toList();
    boolean forced = h.tokens().size() < job.rules().prefix().length;
    Stream<Hypothesis> choices =
        all.stream()
            .filter(c -> !ends(c) && (forced || !isBarred(job.rules(), c.tokens())))
            .limit(settings.beam());
    List<Integer> due =
        job.rules().chains().stream()
            .flatMap(chain -> progress(chain, h.tokens()).stream())
            .map(Progress::due)
            .toList();
    return Stream.concat(
            choices, all.stream().filter(c -> ends(c) || due.contains(c.tokens().getLast())))
        .distinct()
        .filter(c -> ends(c) || c.tokens().size() + owed(job, c.tokens()) < job.maxLength());
  }

  private static boolean isBarred(TokenRules rules, List<Integer> tokens) {
    int length = tokens.size();
    for (int unit = 1; rules.mostRepeats() > 0 && unit <= length; unit++) {
      List<Integer> last = tokens.subList(length - unit, length);
      int most =
          last.stream().allMatch(token -> token == REPEATABLE)
              ? TokenRules.REPEATABLE_TIMES
              : rules.mostRepeats();
      if (endsWith(
          tokens, Collections.nCopies(most + 1, last).stream().flatMap(List::stream).toList())) {
        return true;
      }
    }
    int lastRun = length - rules.uniqueLength();
    if (rules.uniqueLength() > 0
        && lastRun > 0
        && Collections.indexOfSubList(tokens, tokens.subList(lastRun, length)) < lastRun) {
      return true;
    }
    return rules.barred().stream().anyMatch(phrase -> endsWith(tokens, boxed(phrase)));
  }

  private record Progress(int due, int matched, int left) {}

  /** Where some tokens stand in a chain, unless they complete it. */
  private static Optional<Progress> progress(List<int[]> chain, List<Integer> tokens) {
    int left = chain.stream().mapToInt(phrase -> phrase.length).sum();
    for (int[] phrase : chain) {
      int at = Collections.indexOfSubList(tokens, boxed(phrase));
      if (at < 0) {
        int matched = phrase.length - 1;
        while (!endsWith(tokens, boxed(phrase).subList(0, matched))) {
          matched--;
        }
        return Optional.of(new Progress(phrase[matched], matched, left));
      }
      tokens = tokens.subList(at + phrase.length, tokens.size());
      left -= phrase.length;
    }
    return Optional.empty();
  }

  static int owed(Job job, List<Integer> tokens) {
    List<Progress> open =
        job.rules().chains().stream().flatMap(chain -> progress(chain, tokens).stream()).toList();
    return open.stream().mapToInt(Progress::left).sum()
        - open.stream().mapToInt(Progress::matched).max().orElse(0);
  }

  private static boolean endsWith(List<Integer> tokens, List<Integer> end) {
    return end.size() <= tokens.size()
        && tokens.subList(tokens.size() - end.size(), tokens.size()).equals(end);
  }

  private static List<Integer> boxed(int[] phrase) {
    return IntStream.of(phrase).boxed().toList();
  }

  /** Every hypothesis that the job's lengths and prefix allow, best first. */
  List<Hypothesis> exhaustiveSearch(int id, Job job) {
    return ranked(completions(id, job, new Hypothesis(List.of(), 0)));
  }

  List<Hypothesis> ranked(Stream<Hypothesis> hypotheses) {
    return hypotheses.sorted(comparingDouble(h -> -merit(h))).toList();
  }

  private Stream<Hypothesis> completions(int id, Job job, Hypothesis h) {
    return extensions(id, job, h)
        .flatMap(next -> ends(next) ? Stream.of(next) : completions(id, job, next));
  }

  private Stream<Hypothesis> extensions(int id, Job job, Hypothesis h) {
    int length = h.tokens().size() + 1;
    int[] special = IntStream.of(settings.special()).sorted().toArray();
    IntStream choices =
        IntStream.range(0, settings.choiceLimit())
            .filter(token -> Arrays.binarySearch(special, token) < 0);
    if (length == job.maxLength()) {
      choices = IntStream.of(settings.end());
    } else if (length <= job.rules().prefix().length) {
      choices = IntStream.of(job.rules().prefix()[length - 1]);
    } else if (length >= job.minLength()) {
      choices = IntStream.concat(IntStream.of(settings.end()), choices);
    }
    double[] logits = model.logits(id, h.tokens()).clone();
    if (length < job.maxLength() && length > job.rules().prefix().length) {
      settings.excluded().forEach(token -> logits[token] = Double.NEGATIVE_INFINITY);
    }
    double[] logs = Grid.logSoftmax(logits, settings.classes());
    settings
        .ends()
        .forEach(end -> logs[settings.end()] = Math.max(logs[settings.end()], logs[end]));
    return choices
        .filter(token -> Double.isFinite(logs[token]))
        .mapToObj(
            token -> {
              List<Integer> tokens = new ArrayList<>(h.tokens());
              tokens.add(token);
              return new Hypothesis(
                  tokens, h.score() + (length <= job.rules().unscored() ? 0 : logs[token]));
            });
  }

  private boolean ends(Hypothesis h) {
    return h.tokens().getLast() == settings.end();
  }

  private double merit(Hypothesis h) {
    return h.score() / Math.pow(h.tokens().size(), settings.lengthPenalty());
  }
}
