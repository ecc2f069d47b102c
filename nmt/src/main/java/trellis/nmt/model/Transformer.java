package trellis.nmt.model;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.engine.ParameterGroup;
import trellis.engine.ParameterScope;
import trellis.engine.Parameters;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.layers.EmbeddingTable;
import trellis.kernels.Device;

/**
 * An encoder and a decoder, and for soft templates a second encoder (Yang et al., 2020). One table
 * embeds every input and scores the output.
 */
public final class Transformer implements AutoCloseable {
  /** No sentence may be longer, its end token included. */
  public static final int MAX_POSITIONS = 1024;

  private final ModelShape shape;
  private final Parameters parameters;
  private final Parts parts;
  private final Encoder sourceEncoder;
  private final @Nullable Encoder templateEncoder;
  private final StackEntry decoderEntry;
  private final List<DecoderLayer> decoderLayers = new ArrayList<>();

  /** Its parameters have no values until they are initialised or loaded. */
  public Transformer(Device device, ModelShape shape, int symbols, boolean templates) {
    this(device, shape, symbols, templates, AttentionSites.all(device.attention()));
  }

  public Transformer(
      Device device, ModelShape shape, int symbols, boolean templates, AttentionSites sites) {
    this.shape = shape;
    parameters = new Parameters(device);
    ParameterScope core = parameters.newGroup("core").scope();
    ParameterGroup templateGroup = templates ? parameters.newGroup("template") : null;
    parts = new Parts(device, core, shape, symbols);
    sourceEncoder = new Encoder(core, "source_encoder", parts, sites.encoder());
    templateEncoder =
        templateGroup == null
            ? null
            : new Encoder(templateGroup.scope(), "template_encoder", parts, sites.encoder());
    decoderEntry = new StackEntry(core.child("decoder"), parts);
    for (int i = 0; i < shape.decoderLayers(); i++) {
      decoderLayers.add(
          new DecoderLayer(core.child("decoder." + i), templateGroup, parts, i, sites));
    }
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
    Memory sourceMemory = new Memory(sourceEncoder.apply(tape, source), source.sentences());
    return new Decoding(target, sourceMemory, templateMemory, List.of(), gateObserver);
  }

  /** The decoder's last states [target rows, width]. */
  public Tensor decode(Tape tape, Decoding from) {
    Tensor states = decodeWithoutCopying(tape, from);
    Tensor sum = states;
    Pointer toSource = sourceEncoder.pointer();
    if (toSource != null) {
      tape.section("decoder.trail");
      Pointer.Written written = toSource.written(tape, from);
      tape.section("decoder.copy");
      sum = toSource.addTo(sum, states, from.target(), written, from.source(), shape);
      Pointer toTemplate = templateEncoder == null ? null : templateEncoder.pointer();
      if (toTemplate != null && from.template() != null) {
        sum = toTemplate.addTo(sum, states, from.target(), written, from.template(), shape);
      }
    }
    tape.section("output");
    return sum;
  }

  /** The same, before anything is copied. */
  public Tensor decodeWithoutCopying(Tape tape, Decoding from) {
    Hidden y = decoderEntry.apply(tape, from.target());
    for (DecoderLayer layer : decoderLayers) {
      y = layer.apply(y, from);
    }
    return y.input();
  }

  /** Equations 5 and 6, with smoothing. */
  public CrossEntropy loss(float smoothing) {
    return new CrossEntropy(
        embedding().weight(), embedding().bias(), embedding().symbols(), smoothing);
  }

  /** The groups that an update changes: one on the source alone leaves the template's unchanged. */
  public List<ParameterGroup> groups(boolean withTemplate) {
    return withTemplate ? parameters.groups() : parameters.groups().subList(0, 1);
  }

  public Encoder sourceEncoder() {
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

  public EmbeddingTable embedding() {
    return parts.embedding();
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
    parts.close();
  }
}
