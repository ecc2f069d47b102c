package trellis.pipeline.realtext;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.text.Lines;

/** A model whose outputs a test writes. Each output scores one less than the one before it. */
final class ScriptedModel implements GuidedTranslator, ModelText {
  private static final Set<String> WORDS =
      Set.of("ein", "Mann", "der", "auf", "Straße", "USA", "steht");

  /** Each text that it was given. */
  final List<String> seen = new CopyOnWriteArrayList<>();

  /** Those of them that were sentences, and not words or phrases to translate alone. */
  final List<String> sentences = new CopyOnWriteArrayList<>();

  /** Of each output, or null as for a statistical system. */
  Double logProbability;

  /** Words that it has no translation for. */
  Set<String> unknownWords = Set.of();

  /** Whether it is a neural model that never saw markup. */
  boolean captions;

  /** Characters that it never saw. */
  String unknown = "";

  private final Languages languages;
  private final int nbest;
  private final Function<Sentence, List<String>> script;

  ScriptedModel(String source, String target, int nbest, Function<Sentence, List<String>> script) {
    languages = new Languages(source, target, false);
    this.nbest = nbest;
    this.script = script;
  }

  static ScriptedModel of(String source, String target, Function<String, String> script) {
    return new ScriptedModel(
        source,
        target,
        1,
        request -> List.of(script.apply(String.join(" ", Lines.split(request.source())))));
  }

  List<Translation> results(Sentence request, RealTextSettings settings) {
    return RealText.around(this, settings).translate(List.of(request)).getFirst();
  }

  String output(String line) {
    return results(Sentence.of(line), RealTextSettings.DEFAULT).getFirst().text();
  }

  @Override
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    return LinkedFuture.completed(answer(request));
  }

  private List<Translation> answer(Sentence request) {
    if (!request.source().isEmpty()) {
      seen.add(String.join(" ", Lines.split(request.source())));
      if (request.guidance().keepsWhole()) {
        sentences.add(String.join(" ", Lines.split(request.source())));
      }
    }
    List<String> texts = script.apply(request);
    return IntStream.range(0, texts.size())
        .mapToObj(i -> new Translation(texts.get(i), -1 - i, logProbability, null, Map.of()))
        .toList();
  }

  @Override
  public BitSet alphabet() {
    BitSet alphabet = new BitSet();
    alphabet.set(' ', '~');
    "äöüßÄÖÜ„“。！猫狗万वहगया।".codePoints().forEach(alphabet::set);
    if (languages.source().equals("en")) {
      alphabet.clear(0x80, Character.MAX_CODE_POINT);
    }
    alphabet.set('<', !captions);
    unknown.chars().forEach(alphabet::clear);
    return alphabet;
  }

  @Override
  public Stream<String> sample() {
    return Stream.of("Ein Junge rennt.", "Der Junge steht.", "Eine junge Frau.", "Die Hütte.");
  }

  @Override
  public double rarity(String word) {
    return WORDS.contains(word) ? 0 : 10;
  }

  @Override
  public int length(String text) {
    // As with real pieces, a word in capitals is long.
    return Lines.split(text).stream()
        .mapToInt(word -> word.matches("[A-Z]{3,}") ? word.length() : 1)
        .sum();
  }

  @Override
  public boolean knows(String word) {
    return !unknownWords.contains(word);
  }

  @Override
  public int longest() {
    return 20;
  }

  @Override
  public boolean copiesUnknownWords() {
    return !captions;
  }

  @Override
  public String standIn(int index) {
    return "Q" + (char) ('a' + index % 26) + (index < 26 ? "" : index / 26);
  }

  @Override
  public ModelText modelText() {
    return this;
  }

  @Override
  public int nbest() {
    return nbest;
  }

  @Override
  public Languages languages() {
    return languages;
  }

  @Override
  public int batchSize() {
    return 100;
  }

  @Override
  public void close() {}
}
