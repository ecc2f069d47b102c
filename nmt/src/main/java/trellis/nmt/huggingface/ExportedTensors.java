package trellis.nmt.huggingface;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import trellis.engine.HostTensor;
import trellis.kernels.TensorSource;
import trellis.nmt.families.FairseqFamily;
import trellis.nmt.families.Family;
import trellis.nmt.families.TensorNames;
import trellis.nmt.shape.EmbeddingShape;
import trellis.nmt.shape.ModelShape;
import trellis.nmt.shape.PositionSpec;

/** A model's tensors, as Transformers names them and lays them out. */
record ExportedTensors(
    Family family,
    ModelShape shape,
    ExportedTokens tokens,
    Map<String, ? extends TensorSource> ours) {
  /** The bias of a token that is never to be written. */
  private static final float NEVER = -10_000;

  /** Adds them to a map, by their names. */
  void addTo(Map<String, TensorSource> theirs) {
    TensorNames names = family.tensors(shape);
    for (TensorNames.Link link : names.links()) {
      TensorSource whole =
          switch (link.change()) {
            case NONE -> named(link.ours());
            case PLUS_ONE -> Changes.plus(named(link.ours()), -1);
            case TRANSPOSED -> Changes.transposed(named(link.ours()));
          };
      int first = 0;
      for (TensorNames.Part part : link.theirs()) {
        theirs.put(part.name(), Joined.slice(whole, first, part.rows(), part.columns()));
        first += part.rows() * part.columns();
      }
    }
    for (TensorNames.Table table : names.tables()) {
      theirs.put(
          table.theirs().getFirst(),
          family instanceof FairseqFamily
              ? embedding(HostTensor.of(named(table.ours())))
              : Joined.slice(named(table.ours()), 0, tokens.idsOfRow().size(), shape.width()));
    }
    if (family instanceof FairseqFamily fairseq && fairseq.storesBiasAndPositions()) {
      theirs.put(FairseqFamily.LOGITS_BIAS, bias(fairseq));
      FairseqFamily.POSITIONS.forEach(
          name -> theirs.put(name.getValue(), positions(name.getKey(), fairseq)));
      if (fairseq.startsFromPadding()) {
        moveStart(
            (HostTensor)
                Objects.requireNonNull(theirs.get(names.tables().getFirst().theirs().getFirst())),
            (HostTensor)
                Objects.requireNonNull(theirs.get(FairseqFamily.POSITIONS.getLast().getValue())));
      }
    }
  }

  /** CTranslate2 takes Marian's padding for zeros. So the first position brings our start. */
  private void moveStart(HostTensor embedding, HostTensor positions) {
    int width = shape.width();
    float scale = shape.embedding().scaled() ? (float) Math.sqrt(width) : 1;
    float[] start = new float[width];
    named("embedding.weight").read(shape.ids().start() * width, width, start);
    for (int i = 0; i < width; i++) {
      positions.values()[i] += scale * start[i];
      embedding.values()[tokens.padding() * width + i] = 0;
    }
  }

  /** A row that stands for several of our ids gets the mean of theirs. */
  private HostTensor embedding(HostTensor table) {
    int width = shape.width();
    List<int[]> rows = tokens.idsOfRow();
    float[] values = new float[rows.size() * width];
    for (int row = 0; row < rows.size(); row++) {
      for (int id : rows.get(row)) {
        for (int i = 0; i < width; i++) {
          values[row * width + i] += table.values()[id * width + i] / rows.get(row).length;
        }
      }
    }
    return new HostTensor(rows.size(), width, values);
  }

  private HostTensor bias(FairseqFamily fairseq) {
    EmbeddingShape.Output output = shape.embedding().output();
    float[] stored =
        output.biased()
            ? HostTensor.of(named(output.tied() ? "embedding.bias" : "output.bias")).values()
            : null;
    float[] bias = new float[tokens.idsOfRow().size()];
    for (int row = 0; row < bias.length; row++) {
      int[] ids = tokens.idsOfRow().get(row);
      boolean added = ids.length != 1 || tokens.rowOf(ids[0]) != row;
      boolean never = added || (fairseq.startsFromPadding() && row == tokens.padding());
      bias[row] = never ? NEVER : stored == null ? 0 : stored[ids[0]];
    }
    return new HostTensor(1, bias.length, bias);
  }

  private HostTensor positions(String name, FairseqFamily fairseq) {
    int width = shape.width();
    HostTensor table =
        shape.decoder().positions() instanceof PositionSpec.Sinusoids sinusoids
            ? sinusoids.table(shape.maxPositions(), width)
            : HostTensor.of(named(name));
    int offset = fairseq.firstPosition() * width;
    float[] values = new float[offset + table.values().length];
    System.arraycopy(table.values(), 0, values, offset, table.values().length);
    return new HostTensor(values.length / width, width, values);
  }

  private TensorSource named(String name) {
    return Objects.requireNonNull(ours.get(name), name);
  }
}
