package trellis.nmt.model;

import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.engine.Tensor;
import trellis.kernels.Attention;

/**
 * What a stack works from.
 *
 * @param source null for an encoder, or a language model
 * @param template null to decode from the source alone, as if beta were 1
 * @param caches in a search, one for each layer and then one for any trails, where each row is one
 *     hypothesis's newest token; empty when the target holds whole sentences
 * @param gateObserver is shown each layer's logit of beta
 */
public record Decoding(
    Tokens target,
    @Nullable Memory source,
    @Nullable Memory template,
    List<Attention.Cache> caches,
    Consumer<Tensor> gateObserver) {
  public Decoding(
      Tokens target,
      @Nullable Memory source,
      @Nullable Memory template,
      List<Attention.Cache> caches) {
    this(target, source, template, caches, _ -> {});
  }

  /** Whole sequences, which attend only to themselves. */
  public static Decoding of(Tokens tokens) {
    return new Decoding(tokens, null, null, List.of());
  }

  Memory requireSource() {
    return Objects.requireNonNull(source, "this decoder needs a source");
  }
}
