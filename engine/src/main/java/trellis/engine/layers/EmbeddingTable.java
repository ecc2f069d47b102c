package trellis.engine.layers;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Formula;
import trellis.engine.HostTensor;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;

/** A vector for each symbol, scaled by the root of the width, plus sinusoidal positions. */
public final class EmbeddingTable implements AutoCloseable {
  /** Rows are padded to a multiple of this, for the tensor cores. */
  private static final int PADDING = 64;

  private static final Formula SHARE = Formula.of((x, share) -> x.times(share)).named("share");

  private final int symbols;
  private final Parameter weight;
  private final @Nullable Parameter bias;
  private final float scale;
  private final @Nullable Matrix signals;

  /** Positions run from 0 up to but without {@code positions}. */
  public EmbeddingTable(
      Device device, ParameterScope scope, int symbols, int width, int positions) {
    this(
        device,
        scope,
        symbols,
        width,
        sinusoids(positions, width, width / 2),
        (float) Math.sqrt(width),
        false);
  }

  /**
   * A table with other conventions.
   *
   * @param added [positions, width]: what each position adds to an embedding; null for nothing
   * @param scale what embeddings are multiplied by
   * @param biased whether each symbol's logit has a bias
   */
  public EmbeddingTable(
      Device device,
      ParameterScope scope,
      int symbols,
      int width,
      @Nullable HostTensor added,
      float scale,
      boolean biased) {
    this.symbols = symbols;

    int rows = paddedRows(symbols);
    weight = scope.declareTable("weight", rows, width, Initializer.normal(1 / Math.sqrt(width)));
    bias = biased ? scope.declare("bias", 1, rows, Initializer.constant(0)) : null;
    this.scale = scale;
    signals = added == null ? null : device.allocate(DataType.F32, added.rows(), width);
    if (added != null && signals != null) {
      device.write(signals, added.values());
    }
  }

  /** The rows of a table for so many symbols. */
  public static int paddedRows(int symbols) {
    return Math.ceilDiv(symbols, PADDING) * PADDING;
  }

  /**
   * Sines in the first half of each row, and cosines in the second.
   *
   * @param span after so many columns, the frequency has fallen from 1 to 1/10,000
   */
  public static HostTensor sinusoids(int positions, int width, int span) {
    float[] values = new float[positions * width];
    int half = width / 2;
    for (int i = 0; i < half; i++) {
      double frequency = StrictMath.pow(10_000, -(double) i / span);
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
    return new HostTensor(positions, width, values);
  }

  /** The number of real rows. */
  public int symbols() {
    return symbols;
  }

  /** The table [padded symbols, width]. */
  public Parameter weight() {
    return weight;
  }

  /** The bias of the logits [1, padded symbols], if they have one. */
  public @Nullable Parameter bias() {
    return bias;
  }

  /** Embeds I32 [1, rows] ids at their positions. A negative id gives a row of zeros. */
  public Tensor apply(Tape tape, Matrix ids, Matrix positions, float dropout) {
    Tensor out = tape.newTensor(ids.columns(), weight.columns());
    Dropout mask = tape.dropout(dropout);
    tape.device()
        .run(
            new Embedding.Forward(
                weight.weights().firstRows(symbols),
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
    score(hidden, 1, logits, accumulate);
  }

  /** The same, times a share, for a mean over several models. */
  public void score(Tensor hidden, float share, Matrix logits, boolean accumulate) {
    hidden.value().requireShape("the hidden states", hidden.rows(), weight.columns());
    Tensor x = share == 1 ? hidden : Operations.combine(share, hidden, 0, hidden);
    Matrix added = bias == null ? null : times(hidden.tape(), bias.master(), share);
    hidden
        .tape()
        .device()
        .run(new Matmul.Forward(x.value(), weight.weights(), added, false, logits, accumulate));
  }

  private static Matrix times(Tape tape, Matrix row, float share) {
    if (share == 1) {
      return row;
    }
    Matrix scaled = tape.newMatrix(DataType.F32, 1, row.columns());
    tape.device()
        .run(
            new Evaluate(
                SHARE.forward(),
                new Evaluate.Frame(1, 1, row.columns()),
                List.of(new Evaluate.Values(row), new Evaluate.Scalar(share)),
                List.of(new Evaluate.Output(scaled, false))));
    return scaled;
  }

  @Override
  public void close() {
    if (signals != null) {
      signals.buffer().close();
    }
  }
}
