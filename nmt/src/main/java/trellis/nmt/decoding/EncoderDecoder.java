package trellis.nmt.decoding;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.JobTable;
import trellis.kernels.JobTable.Rows;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Encoder;
import trellis.nmt.model.Memory;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.Decoder;
import trellis.nmt.search.DecoderState;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.StackShape;

/**
 * One encoder-decoder for a search, or an ensemble of them, with or without templates and copying.
 * An ensemble's logits are the mean of its members', so its distribution is their geometric mean.
 */
public final class EncoderDecoder implements Decoder {
  private final Device device;
  private final List<Transformer> models;
  private final OutputTokens tokens;
  private final SentenceEncoder encoder;
  private final EncoderMemory sources;
  private final EncoderMemory templates;

  /** The models must share a device and a vocabulary. They stay the caller's to close. */
  public EncoderDecoder(List<Transformer> models, OutputTokens tokens) {
    device = models.getFirst().device();
    this.models = List.copyOf(models);
    this.tokens = tokens;
    encoder = new SentenceEncoder(device, models);
    sources = memory(model -> Memory.width(model.shape()));
    // A member that takes no templates keeps its place in the list, with next to no memory.
    templates = memory(model -> model.takesTemplates() ? Memory.width(model.shape()) : 8);
  }

  /** One model, whose outputs are made of the ids below a limit. */
  public static EncoderDecoder of(Transformer model, int choiceLimit) {
    return new EncoderDecoder(
        List.of(model),
        OutputTokens.of(model.embedding().symbols(), model.shape().ids()).below(choiceLimit));
  }

  private EncoderMemory memory(Function<Transformer, Integer> width) {
    return new EncoderMemory(device, models.stream().map(width).toList());
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public OutputTokens tokens() {
    return tokens;
  }

  @Override
  public int logitColumns() {
    return models.getFirst().output().columns();
  }

  @Override
  public long bytes(Shape shape) {
    long ofToken = models.stream().mapToLong(model -> Memory.width(model.shape())).sum();
    return ofToken * device.precision().bytes() * shape.rows() * shape.maxLength();
  }

  @Override
  public boolean readsIntoSlots() {
    return false;
  }

  @Override
  public DecoderState open(Shape shape, Workspace workspace) {
    return new State(shape);
  }

  @Override
  public void close() {
    encoder.close();
    sources.close();
    templates.close();
  }

  /** Encodes sentences with each member that has such an encoder, and returns where they lie. */
  private List<Rows> encode(List<int[]> sentences, EncoderMemory memory, boolean asTemplates) {
    List<Rows> places = new ArrayList<>();
    // One block is one copy, which suits a GPU. But its slowest sentence keeps all of it in use.
    boolean together = device.plansEachShape();
    int next = together ? memory.take(encoder.room(sentences), sentences.size()) : 0;
    for (int[] sentence : sentences) {
      int start = together ? next : memory.take(sentence.length + 1, 1);
      next = start + sentence.length + 1;
      places.add(new Rows(start, next));
    }
    encoder.forgetUnless(version());
    for (int i = 0; i < models.size(); i++) {
      Transformer model = models.get(i);
      if (!asTemplates || model.takesTemplates()) {
        Encoder which = asTemplates ? model.templateEncoder() : model.sourceEncoder();
        encoder.encode(sentences, which, memory.of(i), places);
      }
    }
    return places;
  }

  private int version() {
    return sources.version() + templates.version();
  }

  private final class State implements DecoderState {
    private final Shape shape;
    private final List<Matrix> allocated = new ArrayList<>();
    private final Sequences rowsOfSlots;

    /** For each member, the keys and then the values of each layer, and then of any trails. */
    private final List<List<Matrix>> caches = new ArrayList<>();

    State(Shape shape) {
      this.shape = shape;
      try {
        Matrix offsets = allocate(DataType.I32, 1, shape.slots() + 1);
        device.write(
            offsets, IntStream.rangeClosed(0, shape.slots()).map(s -> s * shape.beam()).toArray());
        rowsOfSlots = Sequences.packed(offsets, shape.beam());
        for (Transformer model : models) {
          StackShape decoder = model.shape().decoder();
          List<Matrix> own = cache(decoder.layers(), decoder.attention().keyWidth());
          if (model.shape().copying() == ModelShape.Copying.BY_TRAIL) {
            own.addAll(cache(1, model.shape().width()));
          }
          caches.add(own);
        }
      } catch (RuntimeException e) {
        close();
        throw e;
      }
    }

    private List<Matrix> cache(int layers, int width) {
      int entries = shape.rows() * shape.maxLength();
      Matrix all = allocate(device.precision(), 2 * layers * entries, width);
      return new ArrayList<>(
          IntStream.range(0, 2 * layers).mapToObj(i -> all.rows(i * entries, entries)).toList());
    }

    private Matrix allocate(DataType type, int rows, int columns) {
      allocated.add(device.allocate(type, rows, columns));
      return allocated.getLast();
    }

    private boolean isTemplated() {
      return shape.longestTemplate() > 0;
    }

    @Override
    public List<Admitted> admit(List<Request> requests, int[] slots) {
      List<Rows> first = encode(requests.stream().map(Request::source).toList(), sources, false);
      List<Rows> second =
          isTemplated()
              ? encode(
                  requests.stream().map(r -> Objects.requireNonNull(r.template())).toList(),
                  templates,
                  true)
              : List.of();
      int start = models.getFirst().shape().ids().start();
      return IntStream.range(0, requests.size())
          .mapToObj(
              i ->
                  new Admitted(
                      NO_SLOT,
                      requests.get(i).beginOr(start),
                      first.get(i),
                      isTemplated() ? second.get(i) : Rows.NONE))
          .toList();
    }

    @Override
    public void step(Tape tape, Beams.State beams, Matrix logits) {
      Tokens newest = new Tokens(beams.tokens(), beams.positions(), rowsOfSlots);
      for (int i = 0; i < models.size(); i++) {
        Transformer model = models.get(i);
        Memory source =
            new Memory(
                tape.view(sources.of(i)),
                bounds(beams, JobTable.FIRST_START, shape.longestSource()));
        Memory template =
            isTemplated() && model.takesTemplates()
                ? new Memory(
                    tape.view(templates.of(i)),
                    bounds(beams, JobTable.SECOND_START, shape.longestTemplate()))
                : null;
        Tensor states =
            model.decode(tape, new Decoding(newest, source, template, caches(i, beams)));
        model.output().score(states, 1f / models.size(), logits, i > 0);
      }
    }

    private static Sequences bounds(Beams.State beams, int startRow, int longest) {
      return new Sequences(
          beams.slots().rows(startRow, 1), beams.slots().rows(startRow + 1, 1), longest);
    }

    private List<Attention.Cache> caches(int member, Beams.State beams) {
      List<Matrix> own = caches.get(member);
      return IntStream.range(0, own.size() / 2)
          .mapToObj(
              i ->
                  new Attention.Cache(
                      own.get(2 * i), own.get(2 * i + 1), beams.positions(), beams.ancestors()))
          .toList();
    }

    @Override
    public int version() {
      return EncoderDecoder.this.version();
    }

    @Override
    public void release(Admitted request) {
      sources.release(request.first());
      if (isTemplated()) {
        templates.release(request.second());
      }
    }

    @Override
    public void close() {
      allocated.forEach(matrix -> matrix.buffer().close());
    }
  }
}
