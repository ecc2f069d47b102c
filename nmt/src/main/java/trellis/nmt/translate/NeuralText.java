package trellis.nmt.translate;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Sentences;
import trellis.nmt.search.Request;
import trellis.parsing.Template;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.translate.Guidance;
import trellis.runs.RunFolder;
import trellis.text.Scripts;
import trellis.text.subword.Vocabulary;

/** What a vocabulary tells of the text that its model was trained on. */
record NeuralText(TextCodec codec, int longest, Path origin) implements ModelText {
  /** One piece more outweighs any difference in the pieces' frequency. */
  private static final double PIECE_COST = 6;

  /** A letter of Linear B, which merges with nothing. */
  private static final String UNUSED_LETTER = Character.toString(0x10000);

  private static final List<String> STAND_INS = List.of("Zo", "Ko", "Xo", "Jo", "Bo", "Mo");

  private static final int SAMPLE_LINES = 30_000;

  /** A run holds its corpus, and an exported model does not. */
  @Override
  public Stream<String> sample() {
    String name = Stored.ids("train", "source");
    if (!Files.exists(origin.resolve(name))) {
      return Stream.empty();
    }
    Sentences all = Stored.sentences(RunFolder.openReadOnly(origin), name);
    int step = Math.max(1, Math.ceilDiv(all.size(), SAMPLE_LINES));
    return IntStream.range(0, all.size() / step)
        .mapToObj(i -> codec.decodeSource(all.get(i * step)));
  }

  /** Every ASCII character has an id as a byte, so only longer pieces and word ends count. */
  @Override
  public boolean normalizes(int codePoint) {
    return codec.vocabulary().imported().filter(pieces -> pieces.normalizes(codePoint)).isPresent();
  }

  @Override
  public BitSet alphabet() {
    Vocabulary vocabulary = codec.vocabulary();
    if (vocabulary.imported().isPresent()) {
      return vocabulary.imported().get().alphabet();
    }
    BitSet seen = new BitSet();
    for (int id = 0; id < vocabulary.firstLabel(); id++) {
      String piece = text(id);
      if (vocabulary.endsWord(id) || piece.length() > 1 || piece.chars().anyMatch(c -> c >= 0x80)) {
        piece.codePoints().forEach(seen::set);
      }
    }
    seen.clear('\uFFFD');
    return seen;
  }

  private String text(int id) {
    return String.join("", codec.vocabulary().decode(new int[] {id}));
  }

  /** Whether an id has no letter, and so may repeat, as in 1000000. */
  boolean isRepeatable(int id) {
    return text(id).codePoints().noneMatch(c -> Character.isLetter(c) || c == '\uFFFD');
  }

  /** In a script without spaces, the last word of a prefix may go on. */
  int[] encodePrefix(String prefix) {
    String text = prefix.strip();
    if (codec.tokenized()
        || codec.vocabulary().imported().isPresent()
        || text.isEmpty()
        || !Scripts.isUnspaced(text.codePointBefore(text.length()))
        || !Character.isLetter(text.codePointBefore(text.length()))) {
      return codec.encode(text);
    }
    int[] longer = codec.encode(text + UNUSED_LETTER);
    return Arrays.copyOf(longer, longer.length - codec.encode(UNUSED_LETTER).length);
  }

  /** A request under the rules that guidance asks for, if its output has room for them. */
  Request guide(Request free, Guidance guidance) {
    // Rules make a model say a word even where it fits badly, so they wait for a retry.
    if (!guidance.isRetry()) {
      return free;
    }
    List<int[]> inOrder = guidance.inOrder().stream().map(codec::encodeWords).toList();
    List<int[]> anywhere = guidance.anywhere().stream().map(codec::encodeWords).toList();
    List<int[]> phrases = guidance.phrases().stream().map(codec::encodeWords).toList();
    int required =
        Stream.of(inOrder, anywhere, phrases)
            .flatMap(List::stream)
            .mapToInt(ids -> ids.length)
            .sum();
    Request request = free.withoutLoops();
    if (free.rules().room() + required > free.room().output()) {
      return request;
    }
    if (!inOrder.isEmpty()) {
      request = request.requiringInOrder(inOrder);
    }
    for (int[] phrase : Stream.concat(anywhere.stream(), phrases.stream()).toList()) {
      request = request.requiring(phrase, 1);
    }
    for (int[] word : Stream.concat(inOrder.stream(), anywhere.stream()).toList()) {
      request = request.barring(word);
    }
    return request;
  }

  /**
   * A request that requires a typed template's words, in order. Punctuation stays free, since a
   * template does not say how it is spaced.
   */
  Request bind(Request free, String template) {
    List<int[]> words =
        Template.parse(template).words().stream()
            .filter(word -> word.codePoints().anyMatch(Character::isLetterOrDigit))
            .map(codec::encodeWords)
            .toList();
    int room = free.rules().room() + words.stream().mapToInt(ids -> ids.length).sum();
    return words.isEmpty() || room > free.room().output() ? free : free.requiringInOrder(words);
  }

  /** The more frequent a piece, the lower its id. */
  @Override
  public double rarity(String word) {
    return Arrays.stream(codec.sourcePieces(word))
        .mapToDouble(id -> PIECE_COST + Math.log(id))
        .sum();
  }

  @Override
  public int length(String text) {
    return codec.sourcePieces(text).length;
  }

  @Override
  public String tagOf(String line) {
    return codec.tagOf(line);
  }

  @Override
  public String standIn(int index) {
    int round = index / STAND_INS.size();
    return STAND_INS.get(index % STAND_INS.size()) + (round == 0 ? "" : round);
  }
}
