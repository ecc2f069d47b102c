package trellis.nmt.data;

import java.util.List;

/**
 * The fixed sizes of a batch, which a captured update is built for. Lengths count the end token.
 */
public record Capacity(int sentences, Side source, Side template, Side target) {
  /** Products are fastest on multiples of this many rows. */
  private static final int ROW_UNIT = 64;

  /** Room for chance to give a batch more short sentences, or more template, than the mean. */
  private static final double MARGIN = 1.12;

  /** The rows of one side, and the most that one sentence takes. */
  public record Side(int rows, int longest) {
    Side times(int copies) {
      return new Side(rows * copies, longest);
    }
  }

  private static final class Tally {
    long tokens;
    int longest;

    void add(int[] sentence, boolean counts) {
      tokens += counts ? sentence.length + 1 : 0;
      longest = Math.max(longest, sentence.length + 1);
    }

    Side side(double share, long maxTokens) {
      long rows = Math.ceilDiv((long) Math.ceil(tokens * share), ROW_UNIT) * ROW_UNIT;
      return new Side((int) Math.max(longest, Math.min(rows, maxTokens)), longest);
    }
  }

  /**
   * Sizes the sides in the proportions of the first set, so that they fill up together. Any one
   * example of any set will fit.
   *
   * @param maxTokens the rows of the longer side
   */
  public static Capacity fitting(int maxTokens, List<Examples> sets) {
    Tally source = new Tally();
    Tally template = new Tally();
    Tally target = new Tally();
    for (int set = 0; set < sets.size(); set++) {
      Examples examples = sets.get(set);
      for (int i = 0; i < examples.size(); i++) {
        Example example = examples.get(i, 0);
        source.add(example.source(), set == 0);
        template.add(example.template(), set == 0);
        target.add(example.target(), set == 0);
      }
      template.longest = Math.max(template.longest, examples.longestTemplate() + 1);
    }
    double share =
        Math.min(1, (double) maxTokens / Math.max(1, Math.max(source.tokens, target.tokens)));
    // Drafts and matches outgrow both sides, and must not leave a batch fewer target tokens.
    // Predicted templates get no such room: memory is checked before their lengths are known.
    boolean longTemplates = template.tokens > Math.max(source.tokens, target.tokens);
    long extraRows =
        longTemplates ? (long) Math.ceil(sets.getFirst().retrievedTokens() * share * MARGIN) : 0;
    return new Capacity(
        (int) Math.ceil(sets.getFirst().size() * share * MARGIN) + 2,
        source.side(share, maxTokens),
        template.side(share * MARGIN, maxTokens + Math.ceilDiv(extraRows, ROW_UNIT) * ROW_UNIT),
        target.side(share, maxTokens));
  }

  /** Exactly the room that these examples take. */
  public static Capacity of(List<Example> examples) {
    Tally source = new Tally();
    Tally template = new Tally();
    Tally target = new Tally();
    for (Example example : examples) {
      source.add(example.source(), true);
      template.add(example.template(), true);
      target.add(example.target(), true);
    }
    return new Capacity(
        examples.size(),
        new Side((int) source.tokens, source.longest),
        new Side((int) template.tokens, template.longest),
        new Side((int) target.tokens, target.longest));
  }

  /** The capacity of a batch that holds each example several times. */
  public Capacity times(int copies) {
    return new Capacity(
        sentences * copies, source.times(copies), template.times(copies), target.times(copies));
  }
}
