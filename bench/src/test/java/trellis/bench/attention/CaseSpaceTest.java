package trellis.bench.attention;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import trellis.bench.attention.CaseSpace.Effort;

/** What a card is given to check, which is too much for the simulator to run. */
class CaseSpaceTest {
  private static List<Case> draw(Coverage use, long seed) {
    return new CaseSpace(use, Effort.CARD, Set.of(48), 1, seed).draw();
  }

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "CAUSAL", "CROSS", "STEP"})
  void eachModeMeetsEachEdgeUpToTheLongest(Mode mode) {
    Set<Integer> keys =
        draw(Coverage.ofTranslation(new HeadShape(8, 2, 64), 131_072), 1).stream()
            .filter(drawn -> drawn.mode() == mode)
            .flatMap(drawn -> drawn.batch().keys().stream())
            .collect(Collectors.toSet());
    for (int power = 1; power < 131_072; power *= 2) {
      assertTrue(keys.containsAll(List.of(power - 1, power, power + 1)), "round " + power);
    }
    assertTrue(keys.containsAll(List.of(47, 48, 49, 95, 96, 97, 131_071, 131_072)));
    assertTrue(keys.stream().allMatch(length -> length <= 131_072));
  }

  @Test
  void theLongestMeetsAShortLengthOnEitherSideOfCrossAttention() {
    var batch =
        draw(
                new Coverage(
                    new HeadShape(1, 1, 16), 1000, Set.of(Mode.CROSS), true, Features.NONE),
                2)
            .stream()
            .filter(drawn -> drawn.longest() == 1000)
            .findFirst()
            .orElseThrow()
            .batch();
    List<Integer> differences =
        IntStream.range(0, batch.keys().size())
            .mapToObj(s -> batch.keys().get(s) - batch.queries().get(s))
            .sorted()
            .toList();
    assertTrue(differences.getFirst() <= -500 && differences.getLast() >= 500, batch::toString);
  }

  @Test
  void scoringIsCheckedWithItsOwnMaskAndNoGradients() {
    List<Case> cases =
        draw(
            new Coverage(new HeadShape(9, 3, 64), 5000, Set.of(Mode.CAUSAL), false, Features.NONE),
            1);
    assertTrue(cases.stream().allMatch(drawn -> drawn.mode() == Mode.CAUSAL && !drawn.training()));
    assertEquals(5000, cases.stream().mapToInt(Case::longest).max().orElseThrow());
  }

  @Test
  void theSeedSettlesTheCases() {
    Coverage use = Coverage.ofTranslation(new HeadShape(2, 2, 16), 300);
    assertEquals(draw(use, 3), draw(use, 3));
    assertNotEquals(draw(use, 3), draw(use, 4));
  }
}
