package trellis.bench.attention;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import trellis.nmt.checkpoint.AttentionChoice.Site;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;

/**
 * What a kernel will be used for, and so what its check must cover.
 *
 * @param longest the most tokens in a sequence
 * @param training whether gradients are taken, and hooks get random numbers
 */
public record Coverage(
    int heads, int keyHeads, int headSize, int longest, Set<Mode> modes, boolean training) {
  /** Training and search, in some of a model's attentions. */
  public static Coverage forTraining(ModelShape model, int longest, List<Site> sites) {
    Set<Mode> modes = EnumSet.noneOf(Mode.class);
    for (Site site : sites) {
      modes.addAll(
          switch (site) {
            case ENCODER -> Set.of(Mode.PLAIN);
            case DECODER -> Set.of(Mode.CAUSAL, Mode.STEP);
            case CROSS -> Set.of(Mode.CROSS, Mode.CROSS_STEP);
          });
    }
    return of(model, longest, modes, true);
  }

  /** A language model's forward pass over whole texts. */
  public static Coverage forScoring(ModelShape model, int longest) {
    return of(model, longest, Set.of(Mode.CAUSAL), false);
  }

  private static Coverage of(ModelShape model, int longest, Set<Mode> modes, boolean training) {
    AttentionShape shape = model.decoder().attention();
    return new Coverage(shape.heads(), shape.kvHeads(), shape.headSize(), longest, modes, training);
  }

  /** Every use. */
  static Coverage all(int heads, int keyHeads, int headSize, int longest) {
    return new Coverage(heads, keyHeads, headSize, longest, Set.of(Mode.values()), true);
  }

  int headsPerKey() {
    return heads / keyHeads;
  }

  Coverage upTo(int length) {
    return new Coverage(heads, keyHeads, headSize, length, modes, training);
  }
}
