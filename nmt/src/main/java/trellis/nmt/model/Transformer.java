package trellis.nmt.model;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.engine.HostTensor;
import trellis.engine.Operations;
import trellis.engine.PagedCache;
import trellis.engine.ParameterGroup;
import trellis.engine.ParameterScope;
import trellis.engine.Parameters;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.layers.EmbeddingTable;
import trellis.kernels.Device;
import trellis.kernels.TensorSource;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;
import trellis.nmt.shape.StackShape;

/**
 * A decoder, with an encoder unless it is a language model, and for soft templates a second encoder
 * (Yang et al., 2020).
 */
public final class Transformer implements AutoCloseable {
  private final ModelShape shape;
  private final Parameters parameters;
  private final ParameterGroup base;
  private final @Nullable ParameterGroup templateGroup;
  private final List<EmbeddingTable> tables = new ArrayList<>();
  private final EmbeddingTable embedding;
  private final OutputLayer output;
  private final @Nullable Encoder sourceEncoder;
  private final @Nullable Encoder templateEncoder;
  private final Stack decoder;

  /** Its parameters have no values until they are initialised or loaded. */
  public Transformer(Device device, ModelShape shape, int symbols, boolean templates) {
    this(device, shape, symbols, templates, AttentionSites.all(device.attention()));
  }

  public Transformer(
      Device device, ModelShape shape, int symbols, boolean templates, AttentionSites sites) {
    this(device, shape, symbols, templates, sites, TrainedParts.ALL);
  }

  /** With adapters, {@link #freezeBase} must come before any other use. */
  public Transformer(
      Device device,
      ModelShape shape,
      int symbols,
      boolean templates,
      AttentionSites sites,
      TrainedParts trained) {
    this.shape = shape;
    parameters = new Parameters(device);
    base = parameters.newGroup("core");
    ParameterScope core = trained.stacks(parameters, base);
    ParameterScope ofTables = trained.tables(parameters, base);
    templateGroup = templates ? parameters.newGroup("template") : null;
    EmbeddingShape.Output logits = shape.embedding().output();
    embedding =
        table(
            ofTables.child("embedding"),
            symbols,
            shape.decoder(),
            logits.tied() && logits.biased());
    output =
        new OutputLayer(
            logits.tied()
                ? embedding
                : table(ofTables.child("output"), symbols, null, logits.biased()),
            logits.cap());
    EmbeddingTable ofSource =
        shape.embedding().sharedSource()
            ? embedding
            : table(ofTables.child("source_embedding"), symbols, shape.encoder(), false);
    sourceEncoder =
        shape.isLanguageModel()
            ? null
            : new Encoder(device, core, "source_encoder", shape, ofSource, sites.encoder());
    templateEncoder =
        templateGroup == null
            ? null
            : new Encoder(
                device,
                templateGroup.scope(),
                "template_encoder",
                shape,
                embedding,
                sites.encoder());
    var parts = new Parts(shape, shape.decoder());
    decoder =
        new Stack(
            core,
            "decoder",
            parts,
            embedding,
            new Positions(device, core.child("decoder"), parts, /* causal= */ true),
            sites.decoder(),
            shape.isLanguageModel() ? null : new Context.Wiring(sites.cross(), templateGroup));
  }

  /** A table that embeds a stack's tokens or, with no stack, that only scores the output. */
  private EmbeddingTable table(
      ParameterScope scope, int symbols, @Nullable StackShape stack, boolean biased) {
    int width = shape.width();
    HostTensor added =
        stack != null && stack.positions() instanceof PositionSpec.Sinusoids sinusoids
            ? sinusoids.table(shape.maxPositions(), width)
            : null;
    float scale = shape.embedding().scaled() ? (float) Math.sqrt(width) : 1;
    tables.add(new EmbeddingTable(device(), scope, symbols, width, added, scale, biased));
    return tables.getLast();
  }

  /** The decoder's last states [target rows, width], for whole sentences. */
  public Tensor forward(
      Tape tape,
      Tokens source,
      @Nullable Tokens template,
      Tokens target,
      Consumer<Tensor> gateObserver) {
    return decode(tape, encode(tape, source, template, target, gateObserver));
  }

  /** Runs the encoders, for decoding whole sentences. */
  public Decoding encode(
      Tape tape,
      Tokens source,
      @Nullable Tokens template,
      Tokens target,
      Consumer<Tensor> gateObserver) {
    Memory templateMemory =
        template == null
            ? null
            : new Memory(
                tape.concurrently(() -> templateEncoder().apply(tape, template)),
                template.sentences());
    Memory sourceMemory = new Memory(sourceEncoder().apply(tape, source), source.sentences());
    return new Decoding(target, sourceMemory, templateMemory, List.of(), null, gateObserver);
  }

  /** The decoder's last states [target rows, width], for the {@link #output} layer. */
  public Tensor decode(Tape tape, Decoding from) {
    Tensor states = decodeWithoutCopying(tape, from);
    Tensor sum = states;
    Pointer toSource = sourceEncoder == null ? null : sourceEncoder.pointer();
    if (toSource != null) {
      tape.section("decoder.trail");
      Pointer.Written written = toSource.written(tape, from);
      tape.section("decoder.copy");
      sum = toSource.addTo(sum, states, from.target(), written, from.requireSource());
      Pointer toTemplate = templateEncoder == null ? null : templateEncoder.pointer();
      if (toTemplate != null && from.template() != null) {
        sum = toTemplate.addTo(sum, states, from.target(), written, from.template());
      }
    }
    tape.section("output");
    return shape.embedding().output().shrunk()
        ? Operations.multiply(sum, (float) (1 / Math.sqrt(shape.width())))
        : sum;
  }

  /** The same, before anything is copied. */
  public Tensor decodeWithoutCopying(Tape tape, Decoding from) {
    return decoder.apply(tape, from);
  }

  /** Makes room for the decoder's sequences to be this long. Call it before capturing work. */
  public void reserve(int length) {
    decoder.reserve(length);
  }

  /** What the decoder remembers of each token. */
  public PagedCache.Shape cacheShape() {
    int width = shape.decoder().attention().keyWidth();
    return new PagedCache.Shape(shape.decoder().layers(), width, width, device().precision());
  }

  /** Equations 5 and 6, with smoothing. */
  public CrossEntropy loss(float smoothing) {
    return output.loss(smoothing);
  }

  public Encoder sourceEncoder() {
    if (sourceEncoder == null) {
      throw new IllegalStateException("a language model has no encoder");
    }
    return sourceEncoder;
  }

  public Encoder templateEncoder() {
    if (templateEncoder == null) {
      throw new IllegalStateException("this model takes no templates");
    }
    return templateEncoder;
  }

  public boolean takesTemplates() {
    return templateEncoder != null;
  }

  /** The decoder's table. */
  public EmbeddingTable embedding() {
    return embedding;
  }

  public OutputLayer output() {
    return output;
  }

  /** Gives values that never change to all but the adapters. */
  public void freezeBase(Map<String, ? extends TensorSource> tensors) {
    parameters.freeze(List.of(base), tensors);
  }

  /** The parameters that only templates need, if it takes any. */
  public Optional<ParameterGroup> templateGroup() {
    return Optional.ofNullable(templateGroup);
  }

  /** Whether training keeps only each layer's input, and computes the layer again going back. */
  public void recomputeLayers(boolean recomputes) {
    decoder.recomputeLayers(recomputes);
    encoders().forEach(encoder -> encoder.stack().recomputeLayers(recomputes));
  }

  private Stream<Encoder> encoders() {
    return Stream.of(sourceEncoder, templateEncoder).filter(Objects::nonNull);
  }

  public Parameters parameters() {
    return parameters;
  }

  public ModelShape shape() {
    return shape;
  }

  public Device device() {
    return parameters.device();
  }

  @Override
  public void close() {
    parameters.close();
    tables.forEach(EmbeddingTable::close);
    encoders().forEach(encoder -> encoder.stack().close());
    decoder.close();
  }
}
