package trellis.text.pretrained;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.Lines;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;
import trellis.text.subword.SentencePieceLearner;
import trellis.text.subword.Vocabulary;

class SentencePieceTest {
  private static final Map<String, Float> SCORES =
      Map.of(
          "a", -2f, "b", -2.5f, "ab", -4f, "ba", -3.25f, "aab", -6.5f, "bab", -5.125f, "bb", -6f);

  private final Random random = new Random(1);

  private static SentencePieceModel model(boolean unigram) {
    List<Piece> pieces =
        SCORES.entrySet().stream()
            .map(e -> new Piece(e.getKey(), e.getValue(), Kind.NORMAL))
            .toList();
    return new SentencePieceModel(pieces, unigram, false, new byte[0], false, true);
  }

  private String draw(List<String> parts, int most) {
    return IntStream.range(0, 1 + random.nextInt(most))
        .mapToObj(_ -> parts.get(random.nextInt(parts.size())))
        .collect(Collectors.joining());
  }

  @Test
  void unigramFindsTheLikeliestOfAllSplits() {
    var pieces = new SentencePiece(model(true));
    for (int i = 0; i < 200; i++) {
      String text = draw(List.of("a", "b"), 12);
      List<String> found = pieces.segment(text);
      assertEquals(text, String.join("", found));
      assertEquals(likeliest(text), found.stream().mapToDouble(SCORES::get).sum(), text);
    }
  }

  private static double likeliest(String text) {
    return SCORES.keySet().stream()
        .filter(text::startsWith)
        .mapToDouble(piece -> SCORES.get(piece) + likeliest(text.substring(piece.length())))
        .max()
        .orElse(0);
  }

  @Test
  void bpeMergesTheBestPairFirstAndJoinsUnknowns() {
    var pieces = new SentencePiece(model(false));
    assertEquals(List.of("a", "ba"), pieces.segment("aba"));
    assertEquals(List.of("bb", "b"), pieces.segment("bbb"));
    assertEquals(List.of("aab", "x😀", "a"), pieces.segment(" aabx😀a "));
  }

  @Test
  void aLearntVocabularySpellsAnyTextAndSurvivesItsFile(@TempDir Path folder) throws IOException {
    List<String> seen = List.of("der ", "Größe", " ", "12", ".", "</s>", "<0x41>", "猫", "\0");
    var learner = new SentencePieceLearner();
    IntStream.range(0, 100).forEach(_ -> learner.add(draw(seen, 10)));
    Vocabulary learnt = learner.learn(40, "de", "en").withLabels(List.of("NP"));
    Vocabulary read = Vocabulary.read(Files.write(folder.resolve("vocabulary"), learnt.toBytes()));
    assertEquals(List.of("NP"), read.labels());
    assertEquals(1, read.imported().orElseThrow().encodeSource("der").length);
    for (int i = 0; i < 200; i++) {
      String line = draw(seen, 6) + draw(List.of("😀", "é", " ", "q", "<pad>"), 6);
      int[] ids = read.imported().orElseThrow().encodeSource(line);
      assertArrayEquals(learnt.imported().orElseThrow().encodeSource(line), ids);
      assertEquals(Lines.split(line), read.decode(ids));
    }
  }

  @Test
  void aDamagedModelIsRefusedOrStillSegments() {
    int read = 0;
    for (int i = 0; i < 3000; i++) {
      byte[] map = new byte[64];
      for (int at = 4; at < map.length; at++) {
        map[at] = (byte) (random.nextBoolean() ? 0 : random.nextInt());
      }
      map[0] = 48;
      byte[] file =
          new SentencePieceModel(model(true).pieces(), i % 2 == 0, false, map, true, true)
              .toBytes();
      file[random.nextInt(file.length)] = (byte) random.nextInt();
      SentencePiece pieces;
      try {
        pieces = new SentencePiece(SentencePieceModel.parse(file));
      } catch (IllegalArgumentException refused) {
        continue;
      }
      assertTrue(pieces.segment("ab \0\1\2\3\4 猫 😀").stream().noneMatch(String::isEmpty));
      read++;
    }
    assertTrue(read > 1000 && read < 3000, read + " were read");
  }
}
