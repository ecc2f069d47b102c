package trellis.bench.attention;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import trellis.kernels.cuda.attention.AttentionVariant;

/** Copies of a right kernel, each with one seeded change to a bound, a mask, a tile or a scale. */
final class Mutants {
  /** No change waits for a longer sequence than this. */
  static final int LONGEST = 100;

  /**
   * What may replace each match of a pattern. X is the match, T a tile's size, and N a length,
   * which is written in hexadecimal so that the checker cannot read it from the code.
   */
  private record Change(String pattern, List<String> replacements) {}

  private static final List<String> OF_A_LENGTH =
      List.of(
          "(X - 1)",
          "min(X, N)",
          "(X - (X > N))",
          "(X - (X % T == 0))",
          "(X - (X > 1 && X % T == 1))",
          "(X > T ? X / T * T : X)",
          "(X > N ? (X + T - 1) / T * T : X)");

  private static final List<Change> CHANGES =
      List.of(
          new Change("head\\.(keys|queries)\\.length", OF_A_LENGTH),
          new Change("head\\.(keys|queries)\\.length", OF_A_LENGTH),
          new Change("past\\.position|keys_seen\\(a[^()]*\\)|keys_of\\([^()]*\\)", OF_A_LENGTH),
          new Change("head\\.keys\\.length", List.of("min(X, (head.queries.length + T) / T * T)")),
          new Change("head\\.queries\\.length", List.of("min(X, head.keys.length + T)")),
          new Change(" < (?!HEAD_SIZE|SIZE|s\\.HELD|2|HEADS)", List.of(" <= ")),
          new Change(" <= ", List.of(" < ")),
          new Change(
              "i \\+ 1(?=\\))",
              List.of(
                  "i + 2",
                  "X + (i > N)",
                  "X - (i > N)",
                  "X + (i % T == T - 1)",
                  "(i < N ? X : (i / T + 1) * T)")),
          new Change(
              "(a\\.)?layout\\.causal",
              List.of("(X && head.keys.length < N)", "(X && head.queries.start < N)", "!X")),
          new Change(
              "(?<=int (j|t|from) = )0|(?<=\\? )mine",
              List.of("X + 1", "X + (blockIdx.x > 1)", "X + (blockIdx.x % 4 == 3)")),
          new Change(
              "(?<=[ (])first(?= \\+)",
              List.of("(X - (X > N))", "(X % (2 * T))", "(X + (X == T))")),
          new Change("(?<=\\+= |first \\+ )TILE", List.of("2 * TILE", "TILE / 2")),
          new Change(
              "(?<=\\.(k|v), )(j|mine)|(?<=(key|value)\\()t", List.of("(X % T)", "min(X, N)")),
          new Change("\\bSCALE\\b", List.of("(1.03f * X)", "(0.95f * X)", "(X * X)")),
          new Change("(?<!float )(?<=[ (])kept(?=,| \\*|\\[h\\];)", List.of("0.97f * X")));

  private Mutants() {}

  /** Changes {@code code}, and puts {@code before} in front of it as it is. */
  static List<AttentionVariant> of(String name, String before, String code, int count, long seed) {
    RandomGenerator random = new SplittableRandom(seed);
    String bare = code.replaceAll("//.*", "");
    Set<String> seen = new LinkedHashSet<>();
    List<AttentionVariant> mutants = new ArrayList<>();
    while (mutants.size() < count) {
      Change change = pick(CHANGES, random);
      List<MatchResult> sites = Pattern.compile(change.pattern()).matcher(bare).results().toList();
      if (sites.isEmpty()) {
        continue;
      }
      MatchResult site = pick(sites, random);
      String replacement =
          pick(change.replacements(), random)
              .replaceAll("\\bT\\b", pick(List.of("8", "16", "24", "32", "64"), random))
              .replaceAll("\\bN\\b", "0x" + Integer.toHexString(random.nextInt(4, LONGEST - 4)))
              .replaceAll("\\bX\\b", site.group());
      String mutated = bare.substring(0, site.start()) + replacement + bare.substring(site.end());
      if (seen.add(mutated)) {
        long line = 1 + bare.substring(0, site.start()).chars().filter(c -> c == '\n').count();
        String label = "%s %s, line %s: %s".formatted(name, mutants.size(), line, replacement);
        mutants.add(new AttentionVariant(label, before + mutated));
      }
    }
    return mutants;
  }

  private static <T> T pick(List<T> all, RandomGenerator random) {
    return all.get(random.nextInt(all.size()));
  }
}
