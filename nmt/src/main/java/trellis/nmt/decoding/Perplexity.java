package trellis.nmt.decoding;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.kernels.Matrix;
import trellis.nmt.data.Capacity;
import trellis.nmt.data.PackedSide;
import trellis.nmt.data.Sentences;
import trellis.nmt.data.Staging;
import trellis.nmt.model.Decoding;
import trellis.nmt.model.Transformer;
import trellis.text.InputException;

/**
 * How well a language model predicts a text. The text is cut into windows that do not overlap, and
 * each token is predicted from those before it in its window.
 *
 * @param losses for each position of a window, the sum of its negative log-probabilities, in nats
 * @param counts how many tokens each of those sums is over
 */
@SuppressWarnings("ArrayRecordComponent")
public record Perplexity(double[] losses, int[] counts) {
  /**
   * Measures it with one whole pass over each window, and no cache.
   *
   * @param lead what opens each window and is not predicted, such as a begin token. Without one, a
   *     window's first token is not predicted
   * @param context the tokens of a window, its lead included
   */
  public static Perplexity of(Transformer model, int[] lead, int[] text, int context) {
    if (context < lead.length + 2 || context > model.shape().maxPositions()) {
      throw new InputException(
          "--context must be from %d to the model's %,d"
              .formatted(lead.length + 2, model.shape().maxPositions()));
    }
    if (text.length + Math.min(1, lead.length) < 2) {
      throw new InputException("the text is too short: there is no token to predict");
    }
    int length = context - lead.length;
    List<int[]> windows = new ArrayList<>();
    for (int first = 0; first < text.length; first += length) {
      IntStream part = Arrays.stream(text, first, Math.min(text.length, first + length));
      windows.add(IntStream.concat(IntStream.of(lead), part).toArray());
    }
    return of(model, Sentences.of(windows), lead.length);
  }

  /** The same for windows that are cut already, each with a lead of so many tokens. */
  public static Perplexity of(Transformer model, Sentences windows, int lead) {
    int longest =
        IntStream.range(0, windows.size()).map(i -> windows.get(i).length).max().orElse(0);
    var sums = new Perplexity(new double[longest], new int[longest]);
    model.reserve(longest);
    try (var memory = new Windows(model, longest)) {
      for (int i = 0; i < windows.size(); i++) {
        int[] window = windows.get(i);
        float[] each = window.length < 2 ? new float[0] : memory.losses(window);
        for (int position = Math.max(1, lead); position < window.length; position++) {
          sums.losses[position] += each[2 * (position - 1) + 1];
          sums.counts[position]++;
        }
      }
    }
    return sums;
  }

  /** How many tokens were predicted. */
  public long tokens() {
    return IntStream.of(counts).asLongStream().sum();
  }

  /** The mean loss of all tokens, in nats. */
  public double loss() {
    return loss(0, counts.length);
  }

  /** The mean loss of the positions from {@code first} and below {@code end}; NaN if none. */
  public double loss(int first, int end) {
    return Arrays.stream(losses, first, end).sum()
        / Arrays.stream(counts, first, end).asLongStream().sum();
  }

  public double value() {
    return Math.exp(loss());
  }

  /** The device's memory for one window at a time. */
  private static final class Windows implements AutoCloseable {
    private final Transformer model;
    private final Workspace workspace;
    private final Staging staging;

    Windows(Transformer model, int longest) {
      this.model = model;
      workspace = new Workspace(model.device());
      staging =
          new Staging(
              model.device(), PackedSide.length(1, new Capacity.Side(longest, longest)) + longest);
    }

    /** As {@link trellis.engine.layers.CrossEntropy#apply}, for each token but the first. */
    float[] losses(int[] window) {
      int rows = window.length - 1;
      staging.reset();
      var side = new PackedSide(staging, 1, new Capacity.Side(rows, rows));
      side.packEnded(List.of(Arrays.copyOf(window, rows - 1)), window[rows - 1]);
      Matrix expected = staging.reserve(rows);
      staging.set(expected, 0, Arrays.copyOfRange(window, 1, window.length));
      staging.upload();
      try (Tape tape = Tape.inference(workspace)) {
        Tensor states = model.decode(tape, Decoding.of(side.tokens()));
        return model.device().readFloats(model.loss(0).apply(states, expected, null));
      }
    }

    @Override
    public void close() {
      staging.close();
      workspace.close();
    }
  }
}
