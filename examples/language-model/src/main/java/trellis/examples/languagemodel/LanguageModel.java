package trellis.examples.languagemodel;

import static trellis.engine.Activations.SWIGLU;
import static trellis.engine.Operations.add;
import static trellis.engine.Operations.attend;
import static trellis.engine.Operations.embed;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import trellis.engine.AdamW;
import trellis.engine.DeviceChoice;
import trellis.engine.Initializer;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Parameters;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.Workspace;
import trellis.engine.layers.CrossEntropy;
import trellis.engine.layers.Linear;
import trellis.engine.layers.RmsNorm;
import trellis.engine.layers.Rotary;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Matrix;
import trellis.kernels.Optimizer;
import trellis.kernels.Sequences;

/** A decoder-only model of bytes, with RMSNorm, SwiGLU, RoPE and grouped-query attention. */
public final class LanguageModel {
  /** A batch is {@code batch} windows of {@code length} bytes. */
  record Shape(
      int layers,
      int width,
      int heads,
      int keyHeads,
      int headSize,
      int hidden,
      int batch,
      int length) {}

  private record Block(
      RmsNorm first, Linear qkv, Linear out, RmsNorm second, Linear up, Linear down) {}

  private final Shape shape;
  private final Parameter embedding;
  private final List<Block> blocks;
  private final RmsNorm lastNorm;
  private final Rotary rotary;
  private final Matrix positions;
  private final Attention.Layout windows;

  /** Its memory lives as long as the device. */
  LanguageModel(Device device, ParameterScope scope, Shape shape) {
    this.shape = shape;
    embedding = scope.declare("embedding", 256, shape.width, Initializer.normal(0.05));
    blocks = IntStream.range(0, shape.layers).mapToObj(i -> block(scope.child("" + i))).toList();
    lastNorm = new RmsNorm(scope.child("norm"), shape.width);
    rotary = new Rotary(device, shape.headSize, shape.length, 10_000);
    positions =
        ints(device, IntStream.range(0, shape.batch * shape.length).map(i -> i % shape.length));
    Matrix starts = ints(device, IntStream.rangeClosed(0, shape.batch).map(i -> i * shape.length));
    Sequences all = Sequences.packed(starts, shape.length);
    windows = new Attention.Layout(all, all, shape.heads, /* causal= */ true);
  }

  private Block block(ParameterScope scope) {
    int projected = (shape.heads + 2 * shape.keyHeads) * shape.headSize;
    return new Block(
        new RmsNorm(scope.child("first"), shape.width),
        linear(scope.child("qkv"), shape.width, projected),
        linear(scope.child("out"), shape.heads * shape.headSize, shape.width),
        new RmsNorm(scope.child("second"), shape.width),
        linear(scope.child("up"), shape.width, 2 * shape.hidden),
        linear(scope.child("down"), shape.hidden, shape.width));
  }

  private static Linear linear(ParameterScope scope, int inputs, int outputs) {
    return new Linear(scope, inputs, outputs, Initializer.fanIn(inputs), null);
  }

  /** The mean of each target's negative log-probability. Both are I32 [1, batch * length]. */
  Tensor loss(Tape tape, Matrix bytes, Matrix targets) {
    int keys = shape.keyHeads * shape.headSize;
    Tensor x = embed(tape, embedding, bytes);
    for (Block block : blocks) {
      Tensor projected = block.qkv.apply(block.first.apply(x));
      List<Tensor> qkv = projected.splitWidths(shape.heads * shape.headSize, keys, keys);
      Tensor q = rotary.apply(qkv.get(0), positions);
      Tensor k = rotary.apply(qkv.get(1), positions);
      x = add(x, block.out.apply(attend(tape.device().attention(), windows, q, k, qkv.get(2))));
      List<Tensor> up = block.up.apply(block.second.apply(x)).split(2);
      x = add(x, block.down.apply(SWIGLU.apply(up.get(0), up.get(1))));
    }
    return new CrossEntropy(embedding, 256, 0).mean(lastNorm.apply(x), targets);
  }

  /** Trains on random windows of a text, and returns the last batch's loss. */
  static float train(Device device, Shape shape, byte[] text, int updates) {
    Parameters parameters = new Parameters(device);
    LanguageModel model = new LanguageModel(device, parameters.newGroup("all").scope(), shape);
    parameters.initialize(1);
    AdamW optimizer = new AdamW(parameters, new Optimizer.Settings(0.9f, 0.99f, 1e-8f, 0.01f, 1));
    optimizer.prepare(3e-3f, 1);
    Workspace workspace = new Workspace(device);
    Matrix batch = device.allocate(DataType.I32, 2, shape.batch * shape.length);
    SplittableRandom random = new SplittableRandom(2);
    float loss = Float.NaN;
    for (int update = 1; update <= updates; update++) {
      long start = System.nanoTime();
      IntStream starts = random.ints(shape.batch, 0, text.length - shape.length);
      int[] at = starts.flatMap(i -> IntStream.range(i, i + shape.length)).toArray();
      device.write(batch.rows(0, 1), IntStream.of(at).map(i -> text[i] & 0xFF).toArray());
      device.write(batch.rows(1, 1), IntStream.of(at).map(i -> text[i + 1] & 0xFF).toArray());
      try (Tape tape = Tape.training(workspace, null, false)) {
        Tensor mean = model.loss(tape, batch.rows(0, 1), batch.rows(1, 1));
        mean.backward();
        optimizer.step(parameters.groups());
        loss = mean.toFloat();
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      System.out.printf("update %d: loss %.3f, %.3f s%n", update, loss, seconds);
    }
    return loss;
  }

  static Matrix ints(Device device, IntStream values) {
    int[] array = values.toArray();
    Matrix vector = device.allocate(DataType.I32, 1, array.length);
    device.write(vector, array);
    return vector;
  }

  /** Learns the text file that the argument names. */
  public static void main(String[] args) throws IOException {
    byte[] text = Files.readAllBytes(Path.of(args[0]));
    try (Device device = DeviceChoice.of("auto").open()) {
      train(device, new Shape(4, 128, 4, 2, 32, 384, 16, 128), text, 300);
    }
  }
}
