package trellis.nmt.families;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.StackShape;

/** Trellis's names for a model's tensors, and Transformers'. Import and export both read it. */
public final class TensorNames {
  /** One of their tensors. A vector has one row. */
  public record Part(String name, int rows, int columns) {}

  /** How our values differ from theirs. */
  public enum Change {
    NONE,
    /** They store a gain less 1. */
    PLUS_ONE,
    TRANSPOSED
  }

  /** One of our tensors, which is these of theirs laid end to end. */
  public record Link(String ours, List<Part> theirs, Change change) {}

  /** A table with a row for each token. A file may hold it under any of these names. */
  public record Table(String ours, List<String> theirs) {}

  /** Their names for the four products of an attention, within a layer. */
  record Projections(String q, String k, String v, String out) {
    static Projections in(String scope, String q, String k, String v, String out) {
      return new Projections(scope + q, scope + k, scope + v, scope + out);
    }
  }

  /**
   * Their names for a stack's parts.
   *
   * @param layers what stands before a layer's number
   * @param expand the first product of a feed-forward network: its gate, if any, comes first
   * @param norms a layer's, one for each sublayer, in order
   */
  record StackNames(
      String layers,
      Projections self,
      @Nullable Projections cross,
      List<String> expand,
      String contract,
      List<String> norms,
      String finalNorm) {}

  static final String ENCODER = "source_encoder.";
  static final String DECODER = "decoder.";

  private final ModelShape shape;
  private final Change gains;
  private final List<Link> links = new ArrayList<>();
  private final List<Table> tables = new ArrayList<>();

  /** {@code gains} says how they store those of the norms. */
  TensorNames(ModelShape shape, Change gains) {
    this.shape = shape;
    this.gains = gains;
  }

  /** All but the tables of tokens and of positions, and the logits' bias. */
  public List<Link> links() {
    return Collections.unmodifiableList(links);
  }

  /** The decoder's comes first. */
  public List<Table> tables() {
    return Collections.unmodifiableList(tables);
  }

  /** Names the tables. One that is tied to another may also be stored under that one's names. */
  TensorNames tables(String shared, String ofSource, String ofTarget, String output) {
    EmbeddingShape embedding = shape.embedding();
    Stream<String> inputs =
        embedding.sharedSource()
            ? Stream.of(shared, ofSource, ofTarget)
            : Stream.of(ofTarget, shared);
    tables.add(
        new Table(
            "embedding.weight",
            Stream.concat(inputs, embedding.output().tied() ? Stream.of(output) : Stream.of())
                .distinct()
                .toList()));
    if (!embedding.sharedSource()) {
      tables.add(new Table("source_embedding.weight", List.of(ofSource, shared)));
    }
    if (!embedding.output().tied()) {
      tables.add(new Table("output.weight", List.of(output)));
    }
    return this;
  }

  TensorNames stack(String ours, StackShape stack, StackNames names) {
    int width = shape.width();
    AttentionShape heads = stack.attention();
    boolean inputBiases = heads.biases() != AttentionShape.Biases.NONE;
    boolean outputBias = heads.biases() == AttentionShape.Biases.ALL;
    List<Part> keysAndValues = new ArrayList<>();
    // We name a norm for the sublayer before it. Pre-norm models name it for the one after it.
    List<String> ourNorms = new ArrayList<>();
    List<String> theirNorms = new ArrayList<>();
    for (int i = 0; i < stack.layers(); i++) {
      String our = ours + i + ".";
      String their = names.layers() + i + ".";
      List<Part> self = parts(their, names.self(), heads);
      linear(our + "attention.qkv", self.subList(0, 3), inputBiases);
      linear(our + "attention.out", self.subList(3, 4), outputBias);
      ourNorms.add(our + "attention_norm");
      if (names.cross() != null) {
        List<Part> cross = parts(their, names.cross(), heads);
        linear(our + "source.q", cross.subList(0, 1), inputBiases);
        keysAndValues.addAll(cross.subList(1, 3));
        linear(our + "source.out", cross.subList(3, 4), outputBias);
        ourNorms.add(our + "context_norm");
      }
      linear(
          our + "ffn.expand",
          names.expand().stream()
              .map(name -> new Part(their + name, stack.hidden(), width))
              .toList(),
          stack.biases());
      linear(
          our + "ffn.contract",
          List.of(new Part(their + names.contract(), width, stack.hidden())),
          stack.biases());
      ourNorms.add(our + "ffn_norm");
      names.norms().forEach(name -> theirNorms.add(their + name));
    }
    if (!keysAndValues.isEmpty()) {
      linear(ENCODER + "kv", keysAndValues, inputBiases);
    }
    if (stack.norm().isPre()) {
      ourNorms.addFirst(ours + "entry_norm");
      theirNorms.add(names.finalNorm());
    }
    for (int i = 0; i < ourNorms.size(); i++) {
      norm(ourNorms.get(i), theirNorms.get(i), stack.norm(), width);
    }
    return this;
  }

  private List<Part> parts(String layer, Projections names, AttentionShape heads) {
    return List.of(
        new Part(layer + names.q(), heads.queryWidth(), shape.width()),
        new Part(layer + names.k(), heads.keyWidth(), shape.width()),
        new Part(layer + names.v(), heads.keyWidth(), shape.width()),
        new Part(layer + names.out(), shape.width(), heads.queryWidth()));
  }

  void norm(String ours, String theirs, NormSpec norm, int width) {
    link(ours + ".weight", new Part(theirs + ".weight", 1, width), gains);
    if (norm.kind() == NormSpec.Kind.LAYER) {
      link(ours + ".bias", new Part(theirs + ".bias", 1, width), Change.NONE);
    }
  }

  void link(String ours, Part theirs, Change change) {
    links.add(new Link(ours, List.of(theirs), change));
  }

  private void linear(String ours, List<Part> theirs, boolean biased) {
    links.add(
        new Link(
            ours + ".weight",
            theirs.stream()
                .map(p -> new Part(p.name() + ".weight", p.rows(), p.columns()))
                .toList(),
            Change.NONE));
    if (biased) {
      links.add(
          new Link(
              ours + ".bias",
              theirs.stream().map(p -> new Part(p.name() + ".bias", 1, p.rows())).toList(),
              Change.NONE));
    }
  }
}
