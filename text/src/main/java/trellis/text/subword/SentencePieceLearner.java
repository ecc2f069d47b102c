package trellis.text.subword;

import static trellis.text.pretrained.PretrainedTokenizer.BEGIN;
import static trellis.text.pretrained.PretrainedTokenizer.END;
import static trellis.text.pretrained.PretrainedTokenizer.PAD;
import static trellis.text.pretrained.PretrainedTokenizer.UNKNOWN;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import trellis.text.pretrained.BytePieces;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.SentencePiece;
import trellis.text.pretrained.SentencePieceModel;
import trellis.text.pretrained.SentencePieceModel.Kind;
import trellis.text.pretrained.SentencePieceModel.Piece;
import trellis.text.pretrained.TokenizerFiles;

/** Learns a SentencePiece BPE model, in the files that Transformers' MarianTokenizer reads. */
public final class SentencePieceLearner {
  /** No piece joins letters, digits and other characters, spans a space, or holds a NUL. */
  private static final Pattern UNIT =
      Pattern.compile("▁?(?:[\\p{L}\\p{M}]+|\\p{N}+|[^\\p{L}\\p{M}\\p{N}▁\\x00]+)|▁");

  private final WordCounts counts = new WordCounts();

  /** Counts a line whose words are parted by single spaces. */
  public void add(String line) {
    String spaced = (" " + line).replace(' ', SentencePiece.SPACE);
    counts.add(UNIT.matcher(spaced).results().map(MatchResult::group).toList());
  }

  /** The vocabulary of the lines so far. Bytes stand in for the characters that they lack. */
  public Vocabulary learn(int merges, String sourceLanguage, String targetLanguage) {
    Set<String> learnt = new LinkedHashSet<>();
    new BpeLearner(counts.asMap(), /* marksEnds= */ false)
        .learn(merges)
        .forEach(merge -> learnt.add(merge.result()));
    learnt.addAll(characters());

    List<Piece> pieces = new ArrayList<>();
    pieces.add(new Piece(UNKNOWN, 0, Kind.UNKNOWN));
    pieces.add(new Piece(BEGIN, 0, Kind.CONTROL));
    pieces.add(new Piece(END, 0, Kind.CONTROL));
    learnt.forEach(text -> pieces.add(new Piece(text, -pieces.size(), Kind.NORMAL)));
    for (int value = 0; value < 256; value++) {
      pieces.add(new Piece(BytePieces.name(value), 0, Kind.BYTE));
    }
    byte[] model =
        new SentencePieceModel(
                pieces,
                /* unigram= */ false,
                /* byteFallback= */ true,
                new byte[0],
                /* addsSpace= */ true,
                /* trimsSpaces= */ true)
            .toBytes();

    Map<String, Integer> ids = new LinkedHashMap<>(Map.of(END, 0));
    pieces.stream()
        .filter(piece -> piece.kind() != Kind.CONTROL)
        .forEach(piece -> ids.put(piece.text(), ids.size()));
    ids.put(PAD, ids.size());
    var settings =
        new TreeMap<>(
            Map.of(
                "tokenizer_class", "MarianTokenizer",
                "source_lang", sourceLanguage,
                "target_lang", targetLanguage));
    var files =
        new TreeMap<>(
            Map.of(
                TokenizerFiles.SOURCE_MODEL,
                model,
                TokenizerFiles.TARGET_MODEL,
                model,
                TokenizerFiles.VOCABULARY,
                TokenizerFiles.toJson(ids),
                TokenizerFiles.SETTINGS,
                TokenizerFiles.toJson(settings)));
    return Vocabulary.of(
        ImportedPieces.inTrellisOrder(
            PretrainedTokenizer.of(new TokenizerFiles("the vocabulary", files)), ids.size()));
  }

  /** The most frequent first. */
  private List<String> characters() {
    Map<Integer, Long> uses = new HashMap<>(Map.of((int) SentencePiece.SPACE, 1L));
    counts
        .asMap()
        .forEach((word, count) -> word.codePoints().forEach(c -> uses.merge(c, count, Long::sum)));
    return uses.entrySet().stream()
        .sorted(
            Map.Entry.<Integer, Long>comparingByValue(Comparator.reverseOrder())
                .thenComparing(Map.Entry.comparingByKey()))
        .map(use -> Character.toString(use.getKey()))
        .toList();
  }
}
