package trellis.bench.attention;

import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import trellis.nmt.checkpoint.AttentionChoice.Site;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.ModelShape;

/**
 * What a kernel will be used for, and so what its check must cover.
 *
 * @param longest the most tokens in a sequence
 * @param scale the factor of the dot products, or 0 for the usual one
 * @param training whether gradients are taken, and hooks get random numbers
 */
public record Coverage(
    HeadShape heads,
    int longest,
    Set<Mode> modes,
    boolean training,
    Features features,
    float scale) {
  /** With the usual scale. */
  Coverage(HeadShape heads, int longest, Set<Mode> modes, boolean training, Features features) {
    this(heads, longest, modes, training, features, 0);
  }

  /** Training and search, in some of a model's attentions. */
  public static Coverage forTraining(ModelShape model, int longest, List<Site> sites) {
    Set<Mode> modes = EnumSet.noneOf(Mode.class);
    for (Site site : sites) {
      modes.addAll(
          switch (site) {
            case ENCODER -> model.isLanguageModel() ? Set.of() : Set.of(Mode.PLAIN);
            case DECODER -> Set.of(Mode.CAUSAL, model.isLanguageModel() ? Mode.DECODE : Mode.STEP);
            case CROSS -> model.isLanguageModel() ? Set.of() : Set.of(Mode.CROSS, Mode.CROSS_STEP);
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
    var heads = new HeadShape(shape.heads(), shape.kvHeads(), shape.headSize());
    float scale = shape.hasUsualScale() ? 0 : (float) shape.scale();
    return new Coverage(heads, longest, modes, training, Features.NONE, scale);
  }

  /** Every mode that a translation model has. */
  static Coverage ofTranslation(HeadShape heads, int longest) {
    Set<Mode> modes = EnumSet.complementOf(EnumSet.of(Mode.DECODE));
    return new Coverage(heads, longest, modes, true, Features.NONE);
  }

  /** For each kind of head and of feature among some shapes, up to that kind's longest length. */
  static List<Coverage> ofShapes(List<Shape> shapes) {
    Map<Coverage, Coverage> byKind = new LinkedHashMap<>();
    for (Shape shape : shapes) {
      Features features = shape.features();
      boolean isPlain = features.equals(Features.NONE);
      Coverage whole = ofTranslation(shape.heads(), isPlain ? shape.length() : 1);
      Set<Mode> modes = features.decodes() ? Set.of(Mode.DECODE) : Set.of(Mode.PLAIN, Mode.CAUSAL);
      var own = new Coverage(shape.heads(), shape.length(), modes, true, features);
      for (Coverage use : isPlain ? List.of(whole) : List.of(whole, own)) {
        byKind.merge(
            new Coverage(use.heads.inGroups(1), 0, use.modes, true, use.features),
            use,
            (one, other) -> one.longest >= other.longest ? one : other);
      }
    }
    return List.copyOf(byKind.values());
  }

  Coverage upTo(int length) {
    return new Coverage(heads, length, modes, training, features, scale);
  }
}
