package trellis.engine.layers;

import java.util.List;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** A vector for each symbol, scaled by the root of the width, plus sinusoidal positions. */
public final class EmbeddingTable implements AutoCloseable {
  /** Rows are padded to a multiple of this, for the tensor cores. */
  private static final int PADDING = 64;

  private final int symbols;
  private final Parameter weight;
  private final Matrix signals;

  /** Positions run from 0 up to but without {@code positions}. */
  public EmbeddingTable(
      Device device, ParameterScope scope, int symbols, int width, int positions) {
    this(device, scope, symbols, width, sinusoids(positions, width));
  }

  /** A table that adds no sinusoids, for a model that encodes positions in another way. */
  public static EmbeddingTable withoutPositions(
      Device device, ParameterScope scope, int symbols, int width, int positions) {
    return new EmbeddingTable(device, scope, symbols, width, new float[positions * width]);
  }

  private EmbeddingTable(
      Device device, ParameterScope scope, int symbols, int width, float[] added) {
    this.symbols = symbols;
    int rows = Math.ceilDiv(symbols, PADDING) * PADDING;
    weight = scope.declare("weight", rows, width, Initializer.normal(1 / Math.sqrt(width)));
    signals = device.allocate(DataType.F32, added.length / width, width);
    device.write(signals, added);
  }

  /** Sines in the first half of each row, and cosines in the second. */
  private static float[] sinusoids(int positions, int width) {
    float[] values = new float[positions * width];
    int half = width / 2;
    for (int i = 0; i < half; i++) {
      double frequency = StrictMath.pow(10_000, -(double) i / half);
      double stepSine = StrictMath.sin(frequency);
      double stepCosine = StrictMath.cos(frequency);
      double sine = 0;
      double cosine = 1;
      for (int position = 0; position < positions; position++) {
        values[position * width + i] = (float) sine;
        values[position * width + half + i] = (float) cosine;
        double nextSine = sine * stepCosine + cosine * stepSine;
        cosine = cosine * stepCosine - sine * stepSine;
        sine = nextSine;
      }
    }
    return values;
  }

  /** The number of real rows. */
  public int symbols() {
    return symbols;
  }

  /** The table [padded symbols, width]. */
  public Parameter weight() {
    return weight;
  }

  /** Embeds I32 [1, rows] ids at their positions. A negative id gives a row of zeros. */
  public Tensor apply(Tape tape, Matrix ids, Matrix positions, float dropout) {
    Tensor out = tape.newTensor(ids.columns(), weight.columns());
    Dropout mask = tape.dropout(dropout);
    float scale = (float) Math.sqrt(weight.columns());
    tape.device()
        .run(
            new Embedding.Forward(
                weight.working().rows(0, symbols),
                ids,
                scale,
                signals,
                positions,
                mask,
                out.value()));
    tape.record(
        List.of(out),
        List.of(ids),
        () -> {
          Matrix dOut = out.gradient();
          tape.addGradients(
              List.of(weight),
              List.of(dOut, ids),
              accumulate -> {
                if (!accumulate) {
                  tape.device().run(new Elementwise.Zero(weight.gradient()));
                }
                tape.device()
                    .run(new Embedding.Backward(dOut, ids, scale, mask, weight.gradient()));
              });
        });
    return out;
  }

  /**
   * Writes, or adds to, F32 [rows, padded symbols] each symbol's logit. It has no backward pass.
   */
  public void score(Tensor hidden, Matrix logits, boolean accumulate) {
    hidden.value().requireShape("the hidden states", hidden.rows(), weight.columns());
    hidden
        .tape()
        .device()
        .run(new Matmul.Forward(hidden.value(), weight.working(), null, false, logits, accumulate));
  }

  @Override
  public void close() {
    signals.buffer().close();
  }
}
