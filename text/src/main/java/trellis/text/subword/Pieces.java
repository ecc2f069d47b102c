package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import it.unimi.dsi.fastutil.ints.Int2IntOpenHashMap;
import it.unimi.dsi.fastutil.ints.Int2LongOpenHashMap;
import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.text.Lines;
import trellis.text.WordCache;

/**
 * The ids below the labels: the control ids, a bare end of word, each byte that a token can hold,
 * and then the BPE symbols that the training text used.
 */
final class Pieces implements Subwords {
  private static final int END_OF_WORD = Vocabulary.EOS + 1;

  private final Bpe bpe;
  private final List<String> learned;
  private final byte[][] bytes;
  private final boolean[] endsWord;
  private final int[] idByByte = new int[256];
  private final Int2IntOpenHashMap idBySymbol = new Int2IntOpenHashMap();

  /** The two symbols that first merged into each longer one. */
  private final Map<Integer, int[]> parts = new HashMap<>();

  private final WordCache<int[]> cache = new WordCache<>(token -> idsOf(token));

  Pieces(Bpe bpe, List<String> learned) {
    this.bpe = bpe;
    this.learned = List.copyOf(learned);
    List<byte[]> table = new ArrayList<>();
    while (table.size() <= END_OF_WORD) {
      table.add(new byte[0]);
    }
    for (int value = 0; value < idByByte.length; value++) {
      if (canOccurInToken(value)) {
        idByByte[value] = table.size();
        table.add(new byte[] {(byte) value});
      }
    }
    Symbols symbols = bpe.symbols();
    endsWord = new boolean[table.size() + learned.size()];
    endsWord[END_OF_WORD] = true;
    for (String spelling : learned) {
      idBySymbol.put(symbols.number(spelling), table.size());
      endsWord[table.size()] = Symbols.endsWord(spelling);
      table.add(Symbols.text(spelling).getBytes(UTF_8));
    }
    bytes = table.toArray(byte[][]::new);
    for (Bpe.Merge merge : bpe.merges()) {
      int[] pair = {symbols.number(merge.left()), symbols.number(merge.right())};
      parts.putIfAbsent(symbols.number(merge.result()), pair);
    }
  }

  /**
   * Keeps the symbols that the words are split into, the most frequent first. One that is only a
   * step towards longer ones would never be trained, so it gets no id.
   */
  static Pieces learn(Map<String, ? extends Number> wordCounts, int merges) {
    Bpe bpe = Bpe.learn(wordCounts, merges);
    var uses = new Int2LongOpenHashMap();
    wordCounts.forEach(
        (word, count) -> {
          for (int symbol : bpe.segment(word)) {
            uses.addTo(symbol, count.longValue());
          }
        });
    record Used(String spelling, long count) {}
    return new Pieces(
        bpe,
        uses.int2LongEntrySet().stream()
            .map(use -> new Used(bpe.symbols().spelling(use.getIntKey()), use.getLongValue()))
            .filter(used -> !isByte(used.spelling()))
            .sorted(Comparator.comparingLong(Used::count).reversed().thenComparing(Used::spelling))
            .map(Used::spelling)
            .toList());
  }

  Bpe bpe() {
    return bpe;
  }

  /** The spellings of the symbols that have ids, in the order of their ids. */
  List<String> learned() {
    return learned;
  }

  @Override
  public int size() {
    return bytes.length;
  }

  @Override
  public byte[] bytes(int id) {
    return bytes[id];
  }

  @Override
  public boolean endsWord(int id) {
    return endsWord[id];
  }

  @Override
  public boolean isBoundary(int before, int after) {
    return endsWord[before];
  }

  /** Only the last id ends a word. */
  @Override
  public int[] encode(String token) {
    return cache.get(token);
  }

  private int[] idsOf(String token) {
    if (token.isEmpty() || token.chars().anyMatch(Lines::isWhitespace)) {
      throw new IllegalArgumentException(
          "a token cannot be empty or hold whitespace: '" + token + "'");
    }
    return idsOf(bpe.segment(token));
  }

  /** The ids that stand for a symbol of the merges. */
  int[] idsOfSymbol(String spelling) {
    return idsOf(new int[] {bpe.symbols().number(spelling)});
  }

  private int[] idsOf(int[] symbols) {
    IntArrayList ids = new IntArrayList(symbols.length);
    IntArrayList pending = new IntArrayList(symbols.length);
    for (int i = symbols.length - 1; i >= 0; i--) {
      pending.push(symbols[i]);
    }
    while (!pending.isEmpty()) {
      int symbol = pending.popInt();
      if (idBySymbol.containsKey(symbol)) {
        ids.add(idBySymbol.get(symbol));
      } else if (parts.containsKey(symbol)) {
        int[] pair = parts.get(symbol);
        pending.push(pair[1]);
        pending.push(pair[0]);
      } else {
        spellOut(bpe.symbols().spelling(symbol), ids);
      }
    }
    return Arrays.copyOf(ids.elements(), ids.size());
  }

  /** Adds a character that has no id in this form: as it is inside a word, or else as bytes. */
  private void spellOut(String spelling, IntArrayList ids) {
    String character = Symbols.text(spelling);
    int inner = Symbols.ofCharacter(character.codePointAt(0), false);
    if (idBySymbol.containsKey(inner)) {
      ids.add(idBySymbol.get(inner));
    } else {
      for (byte value : character.getBytes(UTF_8)) {
        ids.add(idByByte[value & 0xFF]);
      }
    }
    if (Symbols.endsWord(spelling)) {
      ids.add(END_OF_WORD);
    }
  }

  /** An ASCII character inside a word is a byte, and needs no second id. */
  private static boolean isByte(String spelling) {
    return spelling.length() == 1 && spelling.charAt(0) < 0x80;
  }

  /** UTF-8 never uses C0, C1 or anything above F4. */
  private static boolean canOccurInToken(int value) {
    return value < 0x80
        ? !Lines.isWhitespace(value)
        : value != 0xC0 && value != 0xC1 && value <= 0xF4;
  }
}
