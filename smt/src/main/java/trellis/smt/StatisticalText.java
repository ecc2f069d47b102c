package trellis.smt;

import java.util.BitSet;
import java.util.List;
import trellis.pipeline.realtext.ModelText;
import trellis.smt.rules.Grammar;
import trellis.smt.rules.Rule;
import trellis.smt.storage.WordIds;
import trellis.text.Scripts;
import trellis.text.Tokenizer;

/** What a grammar tells of the source text that it was learnt from. */
record StatisticalText(Grammar grammar, Tokenizer tokenizer) implements ModelText {
  /** A little under the parser's limit, since stand-ins and segmenting add words. */
  private static final int LONGEST = 200;

  private static final double UNKNOWN_RARITY = 10;

  @Override
  public BitSet alphabet() {
    BitSet seen = new BitSet();
    for (int id = 0; id < grammar.sourceWords().size(); id++) {
      grammar.sourceWords().word(id).codePoints().forEach(seen::set);
    }
    return seen;
  }

  @Override
  public double rarity(String word) {
    int[] ids = grammar.sourceIds(List.of(word));
    if (ids[0] == WordIds.UNKNOWN) {
      return UNKNOWN_RARITY;
    }
    List<Rule> rules = grammar.phrases().rules(grammar.phrase(ids, 0, 1));
    return -Math.log10(1 + rules.stream().mapToInt(Rule::count).sum());
  }

  @Override
  public int length(String text) {
    return tokenizer.tokenize(text).size()
        + (int) text.chars().filter(Scripts::isUnspaced).count() / 2;
  }

  @Override
  public int longest() {
    return LONGEST;
  }

  @Override
  public boolean copiesUnknownWords() {
    return true;
  }

  @Override
  public boolean knows(String word) {
    return grammar.sourceIds(List.of(word))[0] != WordIds.UNKNOWN;
  }

  /** No rule has it, and a parser takes it for a name. */
  @Override
  public String standIn(int index) {
    var word = new StringBuilder("Zqx");
    Integer.toString(index).chars().forEach(digit -> word.append((char) (digit - '0' + 'a')));
    return word.toString();
  }
}
