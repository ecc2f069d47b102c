package trellis.nmt.model;

import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.PagedCache;
import trellis.engine.Tensor;
import trellis.kernels.Attention;
import trellis.kernels.Device;

/**
 * What a stack works from.
 *
 * @param source null for an encoder, or a language model
 * @param template null to decode from the source alone, as if beta were 1
 * @param caches in a search, one for each layer and then one for any trails, where each row is one
 *     hypothesis's newest token; empty when the target holds whole sentences
 * @param chunk the part of some prompts that the target is, which is to be added to their cache
 * @param gateObserver is shown each layer's logit of beta
 */
public record Decoding(
    Tokens target,
    @Nullable Memory source,
    @Nullable Memory template,
    List<Attention.Cache> caches,
    PagedCache.@Nullable Chunk chunk,
    Consumer<Tensor> gateObserver) {
  public Decoding(
      Tokens target,
      @Nullable Memory source,
      @Nullable Memory template,
      List<Attention.Cache> caches) {
    this(target, source, template, caches, null, _ -> {});
  }

  /** Whole sequences, which attend only to themselves. */
  public static Decoding of(Tokens tokens) {
    return new Decoding(tokens, null, null, List.of());
  }

  /** A part of a language model's prompts. */
  public static Decoding of(PagedCache.Chunk chunk) {
    return new Decoding(
        new Tokens(chunk.ids(), chunk.positions(), chunk.sequences()),
        null,
        null,
        List.of(),
        chunk,
        _ -> {});
  }

  /** How many tokens of prompts keep a device busy. More would only take memory. */
  public static int chunkTokens(Device device) {
    return device.kind() == Device.Kind.GPU ? 4096 : 512;
  }

  Stream<Tensor> memories() {
    return Stream.of(source, template).filter(Objects::nonNull).map(Memory::keysAndValues);
  }

  Memory requireSource() {
    return Objects.requireNonNull(source, "this decoder needs a source");
  }
}
