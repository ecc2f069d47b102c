package trellis.nmt.search;

import java.util.ArrayList;
import java.util.List;
import trellis.kernels.Attention;
import trellis.kernels.Beams;
import trellis.kernels.Matrix;
import trellis.nmt.model.Memory;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.ModelShape;

/** One model of an ensemble, with its encoders' memories and its decoder's caches. */
record EnsembleMember(
    Transformer model,
    GrowingMatrix source,
    GrowingMatrix template,
    GrowingMatrix cache,
    GrowingMatrix trails)
    implements AutoCloseable {
  static EnsembleMember of(Transformer model) {
    int width = model.shape().decoder().attention().keyWidth();
    return new EnsembleMember(
        model,
        new GrowingMatrix(model.device(), keysAndValues(model)),
        new GrowingMatrix(model.device(), keysAndValues(model)),
        new GrowingMatrix(model.device(), width),
        new GrowingMatrix(model.device(), model.shape().width()));
  }

  /** The elements that one token's keys and values take, over all layers. */
  static int keysAndValues(Transformer model) {
    return Memory.width(model.shape());
  }

  /** About how many elements an encoder holds for one token while it runs. */
  static long encoderActivations(Transformer model) {
    return keysAndValues(model)
        + model.shape().decoder().hidden()
        + (8L + model.shape().decoder().layers()) * model.shape().width();
  }

  /** Returns whether any memory moved. */
  boolean ensure(int sourceRows, int templateRows, int cacheEntries) {
    boolean moved = source.ensure(sourceRows);
    moved |= template.ensure(model.takesTemplates() ? templateRows : 0);
    moved |= cache.ensure(2 * model.shape().decoder().layers() * cacheEntries);
    moved |=
        trails.ensure(
            model.shape().copying() == ModelShape.Copying.BY_TRAIL ? 2 * cacheEntries : 0);
    return moved;
  }

  List<Attention.Cache> caches(Beams.State state) {
    List<Attention.Cache> caches = new ArrayList<>();
    for (int layer = 0; layer < model.shape().decoder().layers(); layer++) {
      caches.add(cacheIn(cache.all(), layer, state));
    }
    if (model.shape().copying() == ModelShape.Copying.BY_TRAIL) {
      caches.add(cacheIn(trails.all(), 0, state));
    }
    return caches;
  }

  private static Attention.Cache cacheIn(Matrix all, int layer, Beams.State state) {
    int entries = (int) state.ancestors().size();
    return new Attention.Cache(
        all.rows(2 * layer * entries, entries),
        all.rows((2 * layer + 1) * entries, entries),
        state.positions(),
        state.ancestors());
  }

  @Override
  public void close() {
    source.close();
    template.close();
    cache.close();
    trails.close();
  }
}
