package trellis.nmt.decoding;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import trellis.engine.PagedCache;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.JobTable;
import trellis.kernels.Matrix;
import trellis.kernels.Sequences;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Tokens;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.Decoder;
import trellis.nmt.search.DecoderState;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;

/** One language model for a search, or an ensemble of them. Prompts are read into a paged cache. */
public final class DecoderOnly implements Decoder {
  private final Device device;
  private final List<Transformer> models;
  private final OutputTokens tokens;
  private final boolean drafts;

  /** The models must share a device and a vocabulary. They stay the caller's to close. */
  public DecoderOnly(List<Transformer> models, OutputTokens tokens) {
    this(models, tokens, !"off".equals(System.getenv("TRELLIS_DRAFTS")));
  }

  /** With {@code drafts}, a beam of 1 checks guesses at its next tokens, several in a step. */
  public DecoderOnly(List<Transformer> models, OutputTokens tokens, boolean drafts) {
    this.drafts = drafts;
    device = models.getFirst().device();
    this.models = List.copyOf(models);
    this.tokens = tokens;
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
    long ofToken = models.stream().mapToLong(model -> model.cacheShape().bytesPerToken()).sum();
    return ofToken
        * shape.slots()
        * (shape.longestSource() + (long) shape.beam() * shape.maxLength());
  }

  @Override
  public boolean readsIntoSlots() {
    return true;
  }

  @Override
  public boolean checksDrafts() {
    return drafts;
  }

  @Override
  public DecoderState open(Shape shape, Workspace workspace) {
    return new State(shape, workspace);
  }

  @Override
  public void close() {}

  private final class State implements DecoderState {
    private final Workspace workspace;
    private final List<PagedCache> caches = new ArrayList<>();
    private final Matrix offsets;
    private final Sequences rowsOfSlots;

    /** By their number of rows. */
    private final Map<Integer, Matrix> draftPositions = new HashMap<>();

    State(Shape shape, Workspace workspace) {
      this.workspace = workspace;
      offsets = device.allocate(DataType.I32, 1, shape.slots() + 1);
      rowsOfSlots = Sequences.packed(offsets, shape.beam());
      try {
        device.write(
            offsets,
            IntStream.rangeClosed(0, shape.slots()).map(slot -> slot * shape.beam()).toArray());
        for (Transformer model : models) {
          model.reserve(
              Math.min(model.shape().maxPositions(), shape.longestSource() + shape.maxLength()));
          caches.add(
              new PagedCache(
                  device,
                  model.cacheShape(),
                  shape.slots(),
                  shape.beam(),
                  shape.longestSource(),
                  shape.maxLength()));
        }
      } catch (RuntimeException e) {
        close();
        throw e;
      }
    }

    /** A prompt's last token is left for the first step, which gives the first logits. */
    @Override
    public List<Admitted> admit(List<Request> requests, int[] slots) {
      List<Admitted> admitted = new ArrayList<>();
      for (int i = 0; i < slots.length; i++) {
        int[] prompt = requests.get(i).source();
        for (PagedCache cache : caches) {
          cache.admit(slots[i], Arrays.copyOf(prompt, prompt.length - 1));
        }
        admitted.add(
            new Admitted(
                slots[i], prompt[prompt.length - 1], JobTable.Rows.NONE, JobTable.Rows.NONE));
      }
      for (int i = 0; i < models.size(); i++) {
        while (caches.get(i).hasUnread()) {
          try (Tape tape = Tape.inference(workspace)) {
            models
                .get(i)
                .decode(tape, Decoding.of(caches.get(i).nextChunk(Decoding.chunkTokens(device))));
          }
        }
      }
      return admitted;
    }

    @Override
    public void reserve(int slot, int steps) {
      caches.forEach(cache -> cache.reserve(slot, steps));
    }

    @Override
    public void step(Tape tape, Beams.State beams, Matrix logits) {
      Matrix positions = caches.getFirst().absolutePositions(beams.positions());
      score(
          tape,
          beams.tokens(),
          positions,
          logits,
          (cache, layer) -> cache.layer(layer, beams.positions(), beams.ancestors()));
    }

    @Override
    public void stepDrafts(Tape tape, Beams.State beams, Matrix ids, Matrix steps, Matrix logits) {
      Matrix positions =
          draftPositions.computeIfAbsent(
              ids.columns(), rows -> device.allocate(DataType.I32, 1, rows));
      score(
          tape,
          ids,
          caches.getFirst().absolutePositions(steps, positions),
          logits,
          (cache, layer) -> cache.layerForDrafts(layer, steps, beams.ancestors()));
    }

    private void score(
        Tape tape,
        Matrix ids,
        Matrix positions,
        Matrix logits,
        BiFunction<PagedCache, Integer, Attention.Cache> layerOf) {
      var newest = new Tokens(ids, positions, rowsOfSlots);
      for (int i = 0; i < models.size(); i++) {
        Transformer model = models.get(i);
        PagedCache cache = caches.get(i);
        List<Attention.Cache> layers =
            IntStream.range(0, model.shape().decoder().layers())
                .mapToObj(layer -> layerOf.apply(cache, layer))
                .toList();
        Tensor states = model.decode(tape, new Decoding(newest, null, null, layers));
        model.output().score(states, 1f / models.size(), logits, i > 0);
      }
    }

    @Override
    public long grownBytes() {
      return caches.stream().mapToLong(PagedCache::bytes).sum();
    }

    @Override
    public int version() {
      return caches.stream().mapToInt(PagedCache::version).sum();
    }

    @Override
    public void release(Admitted request) {
      caches.forEach(cache -> cache.release(request.slot()));
    }

    @Override
    public void close() {
      caches.forEach(PagedCache::close);
      offsets.buffer().close();
      draftPositions.values().forEach(matrix -> matrix.buffer().close());
    }
  }
}
