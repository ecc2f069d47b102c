package trellis.kernels;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.kernels.DataType.F32;
import static trellis.kernels.DataType.I32;
import static trellis.kernels.testing.Refusal.refused;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.KernelSource;

/**
 * The simulator fails every call after a stray access, so passing also shows that none was made.
 */
class MisuseTest extends KernelCases {
  @AfterEach
  void theDeviceStaysUsable() {
    if (device != null) { // Null where there is no GPU, and the test was skipped.
      assertArrayEquals(new int[] {3}, device.readInts(ints(3)));
    }
  }

  private Matrix zeros(String operand) {
    String[] shape = operand.substring(1).split("x", -1);
    DataType type = operand.startsWith("w") ? working : operand.startsWith("f") ? F32 : I32;
    Matrix matrix = device.allocate(type, Integer.parseInt(shape[0]), Integer.parseInt(shape[1]));
    if (type == I32) {
      device.write(matrix, new int[(int) matrix.size()]);
    } else {
      device.run(new Elementwise.Zero(matrix));
    }
    return matrix;
  }

  @Test
  void indicesOutOfRangeAreRefused() {
    Matrix x = zeros("w2x16");
    Matrix y = zeros("w2x16");
    Matrix floats = zeros("f2x16");
    Matrix losses = zeros("f2x2");
    refused(
        "id of row 1 is 2",
        () -> device.run(new Embedding.Forward(x, ints(0, 2), 1, floats, ints(0, 0), null, y)));
    refused(
        "position of row 0 is -1",
        () -> device.run(new Embedding.Forward(x, ints(0, 1), 1, floats, ints(-1, 0), null, y)));
    refused(
        "id of row 0 is 9",
        () -> device.run(new Embedding.Backward(y, ints(9, -1), 1, null, floats)));
    refused(
        "target of row 1 is 10",
        () -> device.run(new Loss.Smoothed(x, ints(0, 10), 10, 0, losses, true)));
    refused(
        "twin of row 0 is 2",
        () -> device.run(new Loss.Consistent(x, ints(0, 0), ints(2, 0), 10, 0, 1, losses)));
    refused(
        "is filler",
        () -> device.run(new Loss.Consistent(x, ints(0, -1), ints(1, 0), 10, 0, 1, losses)));
    refused("outside the 2 rows", () -> attend(x, y, 4, 0, 3));
    refused("outside the 2 rows", () -> attend(x, y, 4, 0, 2, 1));
    refused("longer than maxLength", () -> attend(x, y, 1, 0, 2));
    refused("does not start where", () -> attend(x, y, 2, 1, 2));
    refused("share memory", () -> attend(x, x, 2, 0, 2));
    refused(
        "share memory",
        () -> device.run(new Matmul.Forward(x, zeros("w16x16"), null, false, x, false)));
    refused("position of row 1 is 2", () -> step(x, y, ints(0, 2), ints(0, 0, 0, 0)));
    refused("ancestor of row 1 is 2", () -> step(x, y, ints(0, 1), ints(0, 0, 2, 0)));
    refused("MAX_LENGTH of row 0 is 5", () -> search(JobTable.MAX_LENGTH, 5, 0));
    refused("begin token of row 0 is 16", () -> search(JobTable.BEGIN, 16, 0));
    refused("job in line of row 0 is 1", () -> search(JobTable.LINE, 1, 0));
    refused("place of a rule", () -> search(JobTable.PREFIX_LENGTH, 2, 2));
    refused("forced token of row 0 is 16", () -> search(JobTable.PREFIX_LENGTH, 1, 16));
    refused("required token of row 0 is 16", () -> search(JobTable.CHAINS, 1, 1, 16, 0, 1, 1));
    refused("fallback of row 0", () -> search(JobTable.CHAINS, 1, 1, 3, 1, 1, 1));
    refused("start of a barred phrase", () -> search(JobTable.BARRED, 1, 1, 1));
  }

  private void attend(Matrix x, Matrix out, int maxLength, int... offsets) {
    Sequences all = Sequences.packed(ints(offsets), maxLength);
    device.run(
        new Attention.Forward(
            new Attention.Layout(all, all, 1, false),
            new Attention.Operands(x, x, x),
            out,
            zeros("f2x1")));
  }

  private void step(Matrix x, Matrix out, Matrix positions, Matrix ancestors) {
    var cache =
        new Attention.Cache(zeros("w4x16"), zeros("w4x16"), positions, ancestors.reshape(2, 2));
    device.run(new Attention.Step(new Attention.Operands(x, x, x), 1, cache, out));
  }

  /** Starts a job whose columns are 0 but for one. */
  private void search(int column, int value, int... rules) {
    int[] job = new int[JobTable.COLUMNS];
    job[column] = value;
    var settings = Beams.Settings.of(1, 16);
    var state = Beams.State.of(settings, 1, 4, device::allocate);
    device.run(new Elementwise.Zero(state.slots()));
    device.run(
        new Beams.Admit(
            settings,
            new Beams.Queue(ints(job), ints(rules), zeros("i1x16"), ints(1)),
            state,
            Beams.Results.of(settings, 1, 4, device::allocate)));
  }

  @Test
  void aReplayChecksWhatHasChangedSinceItsCapture() {
    Matrix ids = ints(7, 7);
    Matrix dOut = zeros("w2x16");
    Matrix dTable = zeros("f2x16");
    Device.Replay replay =
        device.capture(() -> device.run(new Embedding.Backward(dOut, ids, 1, null, dTable)));
    refused("id of row 0 is 7", replay::run);
    device.write(ids, new int[] {1, -1});
    replay.run();
    device.write(ids.columns(1, 1), new int[] {2});
    refused("id of row 1 is 2", replay::run);
    device.run(new Elementwise.Zero(ids));
    replay.run();
    dTable.buffer().close();
    dTable.buffer().close();
    refused("closed", replay::run);

    Device.Replay empty = device.capture(() -> device.run(new Elementwise.Zero(dOut)));
    empty.close();
    empty.close();
    refused("closed", empty::run);
  }

  @Test
  void settingsAndCopiesAreChecked() {
    Matrix x = zeros("f2x16");
    refused("cannot have -1", () -> device.allocate(F32, -1));
    refused("cannot have", () -> device.allocate(F32, 1L << 62));
    refused("does not hold ints", () -> device.readInts(x));
    refused("does not hold floats", () -> device.write(ints(1), new float[1]));
    refused("too short", () -> device.write(x, new float[3]));
    refused("lie outside", () -> x.rows(1, 2));
    refused("does not fit", () -> Matrix.of(x.buffer(), 3, 16));
    refused("dropout key", () -> new Dropout(0.5f, ints(1), 0));
    refused("starts and ends", () -> new Sequences(ints(0, 1), ints(1), 1));
    refused("betas", () -> new Optimizer.Settings(1, 0.9f, 1e-8f, 0, 0));
    refused("beam", () -> Beams.Settings.of(257, 16));
    refused("16 classes", () -> new Beams.Settings(1, 16, 17, 1, 0, 1, false));
  }

  @Test
  void aClosedDeviceRefusesEverything() {
    Device closed = backend.open();
    Matrix x = closed.allocate(working, 1, 8);
    Device.Replay replay = closed.capture(() -> closed.run(new Elementwise.Zero(x)));
    closed.close();
    closed.close();
    refused("closed", () -> closed.allocate(F32, 8));
    refused("closed", () -> closed.write(x, new float[8]));
    refused("closed", () -> closed.readFloats(x));
    refused("closed", () -> closed.run(new Elementwise.Zero(x)));
    refused("closed", () -> closed.run(new Softmax.Forward(x, x)));
    refused("closed", replay::run);
    replay.close();
    x.buffer().close();
  }

  @Test
  void aGpuAlsoChecksCapturesLanesAndUsersKernels() {
    if (!(device instanceof CudaDevice gpu)) {
      return;
    }
    Matrix x = zeros("w2x16");
    refused("cannot hold a transfer", () -> gpu.capture(() -> gpu.readFloats(x)));
    refused(
        "cannot hold a replay",
        () -> gpu.capture(gpu.capture(() -> gpu.run(new Elementwise.Zero(x)))));

    refused("must be dense", () -> gpu.readFloats(x.columns(0, 8)));
    refused("no lane 9", () -> gpu.lanes().select(9));
    Lanes.Mark mark = gpu.lanes().mark();
    mark.await();
    refused("only once", mark::await);

    var source =
        KernelSource.of(
            "fill.cu",
            """
            extern "C" __global__ void fill(Matrix<real> x, /* to */ float v) { x(0, 0) = v; }
            extern "C" __global__ void first(Matrix<int> x, const int* unused) { x[0] = 0; }
            """);
    var once = trellis.kernels.cuda.Grid.of(1, 1);
    refused("no extern \"C\" kernel named full", () -> gpu.kernel(source, "full"));
    refused("takes 2 arguments, not 1", () -> gpu.kernel(source, "fill").launch(once, x));
    refused("2 of fill must be float", () -> gpu.kernel(source, "fill").launch(once, x, 1));
    refused("must be Matrix<real>", () -> gpu.kernel(source, "fill").launch(once, ints(1), 1f));
    refused("1,024 threads", () -> trellis.kernels.cuda.Grid.of(1, 2048));
    gpu.kernel(source, "fill").launch(once, x, 2f);
    assertEquals(2, gpu.readFloats(x)[0]);

    // What a user's kernel has been given is no longer what the host wrote.
    Matrix ids = ints(99, 0);
    gpu.kernel(source, "first").launch(once, ids);
    gpu.run(new Embedding.Backward(x, ids, 1, null, zeros("f2x16")));
  }
}
