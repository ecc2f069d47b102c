package trellis.nmt.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.nio.file.Path;
import java.util.Optional;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;
import trellis.nmt.families.Config;
import trellis.nmt.families.Families;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.AttentionShape;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.Vocabulary;

/**
 * A model as flags choose it, and as a run stores it. {@link #shape} is what gets built.
 *
 * @param layers in each encoder and in the decoder, unless the switches give them other depths
 * @param preNorm whether each sublayer's input is normalised, rather than its sum with the residual
 * @param published the config.json of the published model that this is, or that it was fine-tuned
 *     from, which then decides all but the dropout; empty for a model of Trellis's own
 * @param decoderOnly whether it is a language model of Trellis's own
 */
public record ModelSettings(
    @Flag(
            name = "--layers",
            help = "Layers of each encoder and of the decoder.",
            min = 1,
            max = 256)
        int layers,
    @Flag(name = "--embed-dim", help = "The model's width.") int width,
    @Flag(name = "--ffn-dim", help = "The feed-forward networks' width.") int feedForward,
    @Flag(name = "--heads", help = "Attention heads.") int heads,
    @Flag(name = "--dropout", label = "P", help = "Dropout rate.", min = 0, below = 1)
        float dropout,
    @Flag(name = "--pre-norm", help = "Normalise before each sublayer, not after it.")
        boolean preNorm,
    @Added(before = "{}") Switches switches,
    @Added(before = "{}") Conventions conventions,
    @Added(before = "{}") JsonNode published,
    @Added(before = "false") boolean decoderOnly) {
  /** The context of a language model that keeps no table of positions. */
  public static final int LONGEST_CONTEXT = 1 << 17;

  private static final int MAX_WIDTH = 4096;

  /**
   * Where a model departs from the original Transformer. A count of 0 follows the other flags.
   *
   * @param trails whether copying finds its place by the last few tokens, and not by the last alone
   */
  public record Switches(
      @Flag(name = "--activation", help = "The feed-forward networks' activation.")
          @Added(before = "RELU")
          Activation activation,
      @Flag(name = "--norm", help = "Layer norm or RMS norm.") @Added(before = "LAYER")
          NormSpec.Kind norm,
      @Flag(name = "--positions", help = "How positions are encoded.") @Added(before = "SINUSOIDAL")
          Positions positions,
      @Flag(name = "--qk-norm", help = "Pass each head's queries and keys through an RMS norm.")
          @Added(before = "false")
          boolean qkNorm,
      @Flag(
              name = "--kv-heads",
              help = "Heads of keys and values, which query heads share; 0 for --heads.",
              min = 0)
          @Added(before = "0")
          int kvHeads,
      @Flag(
              name = "--encoder-layers",
              help = "Layers of each encoder; 0 for --layers.",
              min = 0,
              max = 64)
          @Added(before = "0")
          int encoderLayers,
      @Flag(
              name = "--decoder-layers",
              help = "Layers of the decoder; 0 for --layers.",
              min = 0,
              max = 64)
          @Added(before = "0")
          int decoderLayers,
      @Flag(
              name = "--copy",
              help =
                  "Let the decoder copy from its source and its template. Default: with a memory or"
                      + " drafts.")
          @Added(before = "false")
          boolean copy,
      @Added(before = "false") boolean trails) {
    /** No departure. */
    public static final Switches DEFAULT =
        new Switches(Activation.RELU, NormSpec.Kind.LAYER, Positions.SINUSOIDAL, false, 0, 0, 0);

    public Switches {
      Ranges.check(
          Switches.class,
          activation,
          norm,
          positions,
          qkNorm,
          kvHeads,
          encoderLayers,
          decoderLayers,
          copy,
          trails);
    }

    /** For a model that does not copy. */
    public Switches(
        Activation activation,
        NormSpec.Kind norm,
        Positions positions,
        boolean qkNorm,
        int kvHeads,
        int encoderLayers,
        int decoderLayers) {
      this(
          activation, norm, positions, qkNorm, kvHeads, encoderLayers, decoderLayers, false, false);
    }

    /** The same, with or without a pointer, which may follow trails. */
    public Switches withPointer(boolean copies, boolean withTrails) {
      return new Switches(
          activation,
          norm,
          positions,
          qkNorm,
          kvHeads,
          encoderLayers,
          decoderLayers,
          copies,
          withTrails);
    }
  }

  /** The values of {@code --positions}. */
  public enum Positions {
    SINUSOIDAL,
    LEARNED,
    ROPE,
    NONE
  }

  /** What a fine-tuned run of format 1 stores of its published parent, in place of its config. */
  public record Conventions(
      @Added(before = "true") boolean scaledEmbedding,
      @Added(before = "false") boolean embeddingNorm,
      @Added(before = "false") boolean logitsBias,
      @Added(before = "false") boolean fairseqSinusoids,
      @Added(before = "1") int begin) {
    static final Conventions OWN = new Conventions(true, false, false, false, Vocabulary.BOS);
  }

  public ModelSettings {
    Ranges.check(
        ModelSettings.class,
        layers,
        width,
        feedForward,
        heads,
        dropout,
        preNorm,
        switches,
        conventions,
        published,
        decoderOnly);
    if (published.isEmpty()) {
      requireSizes(width, feedForward, heads, switches.kvHeads());
    }
  }

  /** A model of Trellis's own. */
  public ModelSettings(
      int layers,
      int width,
      int feedForward,
      int heads,
      float dropout,
      boolean preNorm,
      Switches switches) {
    this(
        layers,
        width,
        feedForward,
        heads,
        dropout,
        preNorm,
        switches,
        Conventions.OWN,
        JsonNodeFactory.instance.objectNode(),
        false);
  }

  /** The original Transformer. */
  public ModelSettings(
      int layers, int width, int feedForward, int heads, float dropout, boolean preNorm) {
    this(layers, width, feedForward, heads, dropout, preNorm, Switches.DEFAULT);
  }

  /** A published model. Its sizes stand beside its config, for reports to show. */
  public static ModelSettings of(Config config) {
    ModelShape shape = Families.shape(config);
    StackShape decoder = shape.decoder();
    return new ModelSettings(
        decoder.layers(),
        shape.width(),
        decoder.hidden(),
        decoder.attention().heads(),
        shape.dropout(),
        decoder.norm().isPre(),
        Switches.DEFAULT,
        Conventions.OWN,
        config.fields(),
        false);
  }

  private static void requireSizes(int width, int feedForward, int heads, int kvHeads) {
    if (heads < 1
        || width < 16
        || width > MAX_WIDTH
        || width % heads != 0
        || !Attention.isHeadSize(width / heads)) {
      throw new InputException(
          "--embed-dim %d with --heads %d will not do: each head must be a multiple of 8 wide, up to 256, and the model from 16 to %d"
              .formatted(width, heads, MAX_WIDTH));
    }
    if (feedForward < 8 || feedForward > 4 * MAX_WIDTH || feedForward % 8 != 0) {
      throw new InputException("--ffn-dim must be a multiple of 8, up to " + 4 * MAX_WIDTH);
    }
    if (kvHeads > 0 && heads % kvHeads != 0) {
      throw new InputException("--kv-heads %d must divide --heads %d".formatted(kvHeads, heads));
    }
  }

  public ModelSettings withDropout(float other) {
    return new ModelSettings(
        layers,
        width,
        feedForward,
        heads,
        other,
        preNorm,
        switches,
        conventions,
        published,
        decoderOnly);
  }

  public ModelSettings with(Switches other) {
    return new ModelSettings(
        layers,
        width,
        feedForward,
        heads,
        dropout,
        preNorm,
        other,
        conventions,
        published,
        decoderOnly);
  }

  public ModelSettings withoutEncoder() {
    return new ModelSettings(
        layers,
        width,
        feedForward,
        heads,
        dropout,
        preNorm,
        switches,
        conventions,
        published,
        true);
  }

  /** The config of the published model that it comes from, if it does. */
  public Optional<Config> config() {
    return published.isEmpty()
        ? Optional.empty()
        : Optional.of(new Config(Path.of(Config.MODEL), published));
  }

  public ModelShape shape() {
    return config()
        .map(config -> Families.shape(config).trainedWith(dropout))
        .orElseGet(this::ownShape);
  }

  private ModelShape ownShape() {
    boolean hasTable =
        switches.positions() == Positions.SINUSOIDAL || switches.positions() == Positions.LEARNED;
    return new ModelShape(
        width,
        decoderOnly && !hasTable ? LONGEST_CONTEXT : ModelShape.OWN_POSITIONS,
        decoderOnly ? null : stack(switches.encoderLayers()),
        stack(switches.decoderLayers()),
        new EmbeddingShape(
            conventions.scaledEmbedding(),
            conventions.embeddingNorm(),
            /* sharedSource= */ true,
            new EmbeddingShape.Output(/* tied= */ true, conventions.logitsBias())),
        new SpecialIds(conventions.begin(), SpecialIds.OWN.ends(), SpecialIds.OWN.pad()),
        !switches.copy()
            ? ModelShape.Copying.NONE
            : switches.trails() ? ModelShape.Copying.BY_TRAIL : ModelShape.Copying.BY_LAST_TOKEN,
        dropout);
  }

  private StackShape stack(int depth) {
    return new StackShape(
        depth > 0 ? depth : layers,
        new AttentionShape(
            heads,
            switches.kvHeads() > 0 ? switches.kvHeads() : heads,
            width / heads,
            AttentionShape.Biases.ALL,
            switches.qkNorm() ? AttentionShape.HeadNorm.BEFORE_ROPE : AttentionShape.HeadNorm.NONE),
        feedForward,
        switches.activation(),
        /* biases= */ true,
        new NormSpec(switches.norm(), preNorm),
        switch (switches.positions()) {
          case SINUSOIDAL -> new PositionSpec.Sinusoids(conventions.fairseqSinusoids());
          case NONE -> new PositionSpec.None();
          case LEARNED -> new PositionSpec.Learned();
          case ROPE -> new PositionSpec.Rope(Rotary.frequencies(width / heads, 10_000));
        });
  }
}
