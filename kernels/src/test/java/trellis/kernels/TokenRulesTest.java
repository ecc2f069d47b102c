package trellis.kernels;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.kernels.BeamOracle.Hypothesis;
import trellis.kernels.BeamOracle.Job;
import trellis.kernels.BeamOracle.Model;
import trellis.kernels.BeamOracle.Setup;
import trellis.kernels.Beams.Draw;

/** Search with rules, and sampling. Tokens are written as letters, from "a"; "c" is repeatable. */
class TokenRulesTest extends BeamCases {
  private static final int A = 3;

  private static int[] tokens(String letters) {
    return letters.chars().map(letter -> letter - 'a' + A).toArray();
  }

  private static List<int[]> phrases(String words) {
    return Stream.of(words.split(" ")).filter(w -> !w.isEmpty()).map(w -> tokens(w)).toList();
  }

  /** Chains are separated by commas, and phrases by spaces. */
  private static TokenRules rules(String prefix, String chains, String barred, int mostRepeats) {
    return TokenRules.NONE
        .withPrefix(tokens(prefix), prefix.length() / 2)
        .withChains(Stream.of(chains.split(",")).map(chain -> phrases(chain)).toList())
        .withBarred(phrases(barred))
        .withMostRepeats(mostRepeats);
  }

  private static String letters(Hypothesis h) {
    return h.tokens().subList(0, h.tokens().size() - 1).stream()
        .map(token -> Character.toString('a' + token - A))
        .collect(joining());
  }

  private static Setup sampling(int classes, int topK, float temperature) {
    return sampling(classes, topK, temperature, 1);
  }

  private static Setup sampling(int classes, int topK, float temperature, float topP) {
    return settings(1, classes, A, classes, 1, new Draw(topK, temperature, topP));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          '';  aab;     '';    0; .*aab.*
          '';  ab ab;   '';    0; .*ab.*ab.*
          '';  c a b;   '';    0; .*c.*a.*b.*
          '';  aba,c;   '';    0; (?=.*c).*aba.*
          '';  a a,b;   a b;   0; c*(ac*ac*b|ac*bc*a|bc*ac*a)c*
          '';  b a;     a b;   0; c*bc*ac*
          '';  ab;      ab c;  0; b*a+b+a*
          ca;  ab;      c;     0; ca(b[ab]*|[ab]*ab[ab]*)
          '';  '';      a bcb; 0; (?!.*bcb)[bc]*
          '';  '';      b;     2; (?!.*aaa)[ac]*
          """)
  void aWideBeamFindsJustWhatTheRulesAllow(
      String prefix, String chains, String barred, int mostRepeats, String allowed) {
    Job job = new Job(0, 6, rules(prefix, chains, barred, mostRepeats));
    BeamOracle oracle = new BeamOracle(settings(1, 6), table(6, 0));
    List<Hypothesis> expected =
        oracle.exhaustiveSearch(0, job).stream().filter(h -> letters(h).matches(allowed)).toList();
    assertFalse(expected.isEmpty());
    Case search = new Case("", settings(Math.max(81, expected.size()), 6), 1, table(6, 0), job);
    assertSame(expected, oracle.ranked(new Run(search).finish().getFirst().stream()), 0);
  }

  private static String randomWords(SplittableRandom random, int count) {
    return Stream.generate(
            () ->
                random
                    .ints(random.nextInt(1, 4), 'a', 'e')
                    .mapToObj(Character::toString)
                    .collect(joining()))
        .limit(count)
        .collect(joining(" "));
  }

  /** Rules whose phrases overlap in every way, with little room or none to spare. */
  private static List<Job> randomJobs(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    return Stream.generate(
            () -> {
              TokenRules rules =
                  rules(
                          randomWords(random, random.nextInt(3) / 2),
                          Stream.generate(() -> randomWords(random, random.nextInt(1, 3)))
                              .limit(random.nextInt(4))
                              .collect(joining(",")),
                          randomWords(random, random.nextInt(3)),
                          2 * random.nextInt(2))
                      .withUniqueLength(2 * random.nextInt(2));
              return new Job(random.nextInt(2), rules.room() + random.nextInt(6), rules);
            })
        .limit(16)
        .toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 5, 9})
  void aNarrowBeamFollowsTheDefinitionAndAlwaysFindsAnOutput(int beam) {
    Case search = new Case("", settings(beam, 11), 4, table(11, 1), randomJobs(beam));
    BeamOracle oracle = new BeamOracle(search.settings(), search.model());
    List<List<Hypothesis>> found = new Run(search).finish();
    for (int job = 0; job < found.size(); job++) {
      assertFalse(found.get(job).isEmpty(), "job " + job);
      assertSame(
          oracle.beamSearch(job, search.jobs().get(job)),
          oracle.ranked(found.get(job).stream()),
          job);
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "0, 1.5", "2, 1"})
  void aLoneHypothesisHoldsWhatIsRequiredInAnySlot(int topK, float temperature) {
    Setup settings = sampling(11, topK, temperature);
    List<Job> jobs = randomJobs(7);
    List<List<Hypothesis>> found = new Run(new Case("", settings, 5, table(11, 1), jobs)).finish();
    for (int job = 0; job < jobs.size(); job++) {
      assertEquals(0, BeamOracle.owed(jobs.get(job), found.get(job).getFirst().tokens()));
    }
    assertEquals(found, new Run(new Case("", settings, 16, table(11, 1), jobs)).finish());
  }

  /** A model that spells a text, whatever came before, and then wants to end. */
  private static Model spelling(String text) {
    return (_, prefix) -> {
      double[] logits = IntStream.range(0, 8).mapToDouble(token -> token / 8.0).toArray();
      logits[prefix.size() < text.length() ? tokens(text)[prefix.size()] : END] = 9;
      return logits;
    };
  }

  @ParameterizedTest
  @CsvSource({
    "aab,                  '',  aab",
    "aaaaa,                '',  aaeaa",
    "abababab,             '',  ababaeab",
    "bcccccc,              '',  bcccccc",
    "cccccccccccccccccc,   '',  ccccccccccccccccec",
    "aaa,                  aaa, aaa",
    "ab,                   dc,  abdc"
  })
  void loopsAreBrokenAndWhatIsMissingComesLast(String wanted, String required, String output) {
    Job job = new Job(0, 40, rules("", required, "", 2));
    Case search = new Case("", settings(1, 8), 1, spelling(wanted), job);
    assertEquals(output, letters(new Run(search).finish().getFirst().getFirst()));
  }

  @ParameterizedTest
  @CsvSource({
    "0, 1, 1, 23467",
    "0, 2.5, 1, 23467",
    "3, 0.7, 1, 247",
    "0, 2.5, 0.8, 47",
    "4, 1, 0.7, 247"
  })
  void samplesFollowTheModelsDistribution(int topK, float temperature, float topP, String drawn) {
    int draws = 600;
    double[] logits = {3, 3, 0.5, 0, 1, 2, -1, 0.8};
    Job job = new Job(0, 2, rules("", "", "c", 0));
    Case search =
        new Case(
            "",
            sampling(8, topK, temperature, topP),
            150,
            (_, _) -> logits,
            Collections.nCopies(draws, job));
    int[] counts = new int[8];
    for (List<Hypothesis> sample : new Run(search).finish()) {
      counts[sample.getFirst().tokens().getFirst()]++;
    }
    double[] weights = new double[8];
    for (int token : drawn.chars().map(digit -> digit - '0').toArray()) {
      weights[token] = Math.exp(logits[token] / temperature);
    }
    for (int token = 0; token < 8; token++) {
      double share = weights[token] / Arrays.stream(weights).sum();
      double deviation = Math.sqrt(draws * share * (1 - share));
      assertEquals(draws * share, counts[token], 3.5 * deviation, "token " + token);
    }
  }

  @ParameterizedTest
  @ValueSource(floats = {0.001f, 0.5f, 0.9f})
  void theNucleusIsTheFewestLikeliestTokensThatHoldTheShare(float topP) {
    int classes = 3000;
    Case search =
        new Case(
            "",
            sampling(classes, 0, 0.8f, topP),
            4,
            table(classes, 0),
            Collections.nCopies(4, new Job(2, 3)));
    Run run = new Run(search);
    run.step();
    float[] floors = device.readFloats(run.state.scratch().floors());
    for (int job = 0; job < floors.length; job++) {
      double[] sorted = DoubleStream.of(search.model().logits(job, List.of())).sorted().toArray();
      double left = topP * DoubleStream.of(sorted).map(logit -> Math.exp(logit / 0.8)).sum();
      int count = 0;
      while (left > 0) {
        left -= Math.exp(sorted[classes - ++count] / 0.8);
      }
      float floor = floors[job];
      assertEquals(count, DoubleStream.of(sorted).filter(logit -> logit >= floor).count());
    }
  }

  @Test
  void aNucleusWithNothingAllowedGivesTheLikeliestOfTheRest() {
    Case search = new Case("", sampling(8, 0, 1, 0.5f), 1, spelling(""), new Job(3, 3));
    assertEquals("ee", letters(new Run(search).finish().getFirst().getFirst()));
  }

  @Test
  void aDrawAmongAllTokensIsADrawAmongAsManyOfTheLikeliest() {
    List<Job> jobs = Collections.nCopies(6, new Job(0, 5));
    List<List<Hypothesis>> amongAll =
        new Run(new Case("", sampling(250, 0, 2), 6, table(250, 0), jobs)).finish();
    assertEquals(
        amongAll, new Run(new Case("", sampling(250, 250, 2), 6, table(250, 0), jobs)).finish());
    assertTrue(
        amongAll.stream().flatMap(h -> h.getFirst().tokens().stream()).anyMatch(t -> t > 128));
  }
}
