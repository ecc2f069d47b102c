package trellis.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Dropout;
import trellis.kernels.Elementwise;
import trellis.kernels.Evaluate;
import trellis.kernels.GradientBatch;
import trellis.kernels.Matrix;

/**
 * One computation: it lends memory to tensors and, in training, records how to differentiate them.
 *
 * <p>A tape issues the same operations on the same memory whenever it is given the same program, so
 * everything from opening to closing it can be handed to {@link Device#capture}. It and its tensors
 * belong to the thread that opened it.
 */
public final class Tape implements AutoCloseable {
  /** Writes the gradients of some parameters. */
  public interface ParameterWriter {
    void write(boolean accumulate);
  }

  /** Gives the operation that writes the gradients of some parameters. */
  public interface GradientOp {
    GradientBatch.Member of(boolean accumulate);
  }

  private final Thread owner = Thread.currentThread();
  private final Workspace workspace;
  private final boolean training;
  private final @Nullable Matrix dropoutKey;
  private final SideWork sideWork;
  private final GradientQueue queue;
  private final GradientWrites writes;
  private final TapeLanes lanes;
  private final Recording recording = new Recording();
  private final List<Tensor> owned = new ArrayList<>();
  private Consumer<AttentionWeights> attentionObserver = _ -> {};
  private String section = "";
  private int dropoutSites;
  private boolean concurrent;
  private boolean closed;

  private Tape(
      Workspace workspace, boolean training, boolean accumulating, @Nullable Matrix dropoutKey) {
    workspace.begin();
    this.workspace = workspace;
    this.training = training;
    this.writes = new GradientWrites(workspace.device(), accumulating);
    this.dropoutKey = dropoutKey;
    this.sideWork = new SideWork(workspace);
    this.lanes = new TapeLanes(workspace, sideWork);
    this.queue = new GradientQueue(workspace, this::startBatch);
  }

  /** A tape with no gradients and no dropout. */
  public static Tape inference(Workspace workspace) {
    return new Tape(workspace, false, false, null);
  }

  /**
   * A tape that can run {@link #backward}.
   *
   * @param dropoutKey I32 [1, 2] on the device, which decides every mask; null for no dropout
   * @param accumulate whether to add to the parameters' gradients, rather than replace them
   */
  public static Tape training(
      Workspace workspace, @Nullable Matrix dropoutKey, boolean accumulate) {
    return new Tape(workspace, true, accumulate, dropoutKey);
  }

  public Device device() {
    return workspace.device();
  }

  public boolean isTraining() {
    return training;
  }

  /**
   * A tensor that views memory of the caller's, in the working type. If that holds a parameter, or
   * part of one, the parameter gets the gradient.
   */
  public Tensor view(Matrix values) {
    if (values.type() != device().precision()) {
      throw new IllegalArgumentException(
          "a tensor on " + device().name() + " is " + device().precision() + ", unlike " + values);
    }
    return view(values, values.type());
  }

  /** The same for F32 memory on any device, such as a parameter's master copy or gradient. */
  public Tensor viewF32(Matrix values) {
    if (values.type() != DataType.F32) {
      throw new IllegalArgumentException(values + " is not F32");
    }
    return view(values, DataType.F32);
  }

  /** A parameter as a tensor. */
  public Tensor parameter(Parameter parameter) {
    return view(parameter.working());
  }

  /** The same for a formula, which takes any type: a vector and every gradient stay F32. */
  Tensor exactly(Parameter parameter) {
    return view(parameter.rows() == 1 ? parameter.master() : parameter.working(), DataType.F32);
  }

  private Tensor view(Matrix values, DataType gradientType) {
    Tensor view = new Tensor(this, values, gradientType, lanes.current());
    if (training) {
      ParameterViews.connect(view);
    }
    return view;
  }

  /**
   * A tensor with these values, row after row. Its gradient can be read after the backward pass.
   */
  public Tensor variable(int rows, int columns, float... values) {
    Tensor tensor = newTensor(rows, columns);
    device().write(tensor.value(), new HostTensor(rows, columns, values).values());
    return tensor;
  }

  /** An operation's output, in the working type, with undefined values. */
  public Tensor newTensor(int rows, int columns) {
    return own(device().precision(), rows, columns);
  }

  /** Memory that lives as a tensor does, for what an operation keeps beside its output. */
  public Matrix newMatrix(DataType type, int rows, int columns) {
    return own(type, rows, columns).value();
  }

  /** A [1, 1] output in F32, such as a loss, with an undefined value. */
  public Tensor newScalar() {
    return own(DataType.F32, 1, 1);
  }

  Tensor own(DataType type, int rows, int columns) {
    Tensor tensor = new Tensor(this, borrow(type, rows, columns), type, lanes.current());
    owned.add(tensor);
    return tensor;
  }

  /** The mask for the next use of dropout, or null if there is to be none. */
  public @Nullable Dropout dropout(float rate) {
    return dropoutKey == null || rate == 0 ? null : new Dropout(rate, dropoutKey, dropoutSites++);
  }

  /**
   * The observer is told of each call of attention but the cached step, while its operands live.
   */
  public void observeAttention(Consumer<AttentionWeights> observer) {
    attentionObserver = observer;
  }

  void attended(Attention kernels, Attention.Forward op) {
    attentionObserver.accept(new AttentionWeights(device(), section, kernels, op));
  }

  /** Names the part of the model that follows, for profiles. */
  public void section(String name) {
    section = name;
    device().section(name);
  }

  /**
   * Computes some tensors, and frees all else that was made on the way and that no backward pass
   * needs.
   *
   * @param kept picks from the result the tensors that live on
   */
  public <T> T scoped(Supplier<T> work, Function<T, List<Tensor>> kept) {
    requireOpen();
    int first = owned.size();
    T result = work.get();
    List<Tensor> survivors = kept.apply(result).stream().map(Tensor::root).toList();
    List<Tensor> made = owned.subList(first, owned.size());
    made.stream().filter(tensor -> !survivors.contains(tensor)).forEach(Tensor::releaseValue);
    made.retainAll(survivors);
    return result;
  }

  /**
   * Like {@link #scoped}, but keeps nothing for the backward pass except the inputs. That pass runs
   * the work again, with the same dropout, so it trades time for memory and changes no bit.
   *
   * @param inputs all the tensors that the work reads and did not make
   */
  public <T> T recomputed(List<Tensor> inputs, Supplier<T> work, Function<T, List<Tensor>> kept) {
    List<Matrix> saved = inputs.stream().map(input -> input.root().value()).toList();
    int firstNode = recording.size();
    int firstSite = dropoutSites;
    T result = scoped(work, kept);
    recording.removeFrom(firstNode).forEach(node -> node.saved().forEach(this::giveBack));
    List<Tensor> outputs = kept.apply(result).stream().distinct().toList();
    record(
        outputs,
        saved,
        () -> {
          inputs.forEach(Tensor::reopen);
          dropoutSites = firstSite;
          scoped(
              () -> {
                List<Tensor> again = kept.apply(scoped(work, kept)).stream().distinct().toList();
                for (int i = 0; i < again.size(); i++) {
                  Tensor output = outputs.get(i);
                  if (output.hasGradient()) {
                    again.get(i).addGradient((to, adds) -> copy(output.gradient(), to, adds));
                  }
                }
              });
          recording.drain().forEach(this::differentiate);
        });
    return result;
  }

  /** Runs work that leaves no tensor behind. */
  public void scoped(Runnable work) {
    scoped(
        () -> {
          work.run();
          return List.<Tensor>of();
        },
        none -> none);
  }

  /**
   * Computes a tensor beside what follows, in both passes, until it is first used. The work may use
   * parameters, but no tensor that was made outside it.
   */
  public Tensor concurrently(Supplier<Tensor> work) {
    requireOpen();
    if (concurrent) {
      return work.get();
    }
    concurrent = true;
    int first = recording.size();
    if (device().lanes().count() > 1) {
      lanes.select(TapeLanes.BRANCH);
    }
    try {
      Tensor result = scoped(work, List::of);
      recording.setAside(first, result.root());
      return result;
    } finally {
      concurrent = false;
      lanes.select(TapeLanes.CRITICAL);
    }
  }

  /**
   * Records an operation, if this tape is training.
   *
   * @param saved all the matrices of the forward pass that {@code backward} reads
   * @param backward adds to the inputs' gradients; it runs only if an output has one
   */
  public void record(List<Tensor> outputs, List<Matrix> saved, Runnable backward) {
    requireOpen();
    outputs.forEach(this::requireOwn);
    if (training) {
      saved.forEach(workspace::retain);
      recording.add(
          new Recording.Node(outputs, saved, backward, lanes.current(), concurrent, section));
    }
  }

  /**
   * Writes parameters' gradients, beside the rest of the backward pass if the device can. If all
   * are frozen, the writer is not called.
   *
   * @param reads all the tape's matrices that the writer reads, which must not change afterwards
   */
  public void addGradients(List<Parameter> parameters, List<Matrix> reads, ParameterWriter writer) {
    List<Parameter> trained = trainedAmong(parameters);
    if (!trained.isEmpty()) {
      sideWork.start(lanes.current(), trained, reads, () -> writes.write(trained, writer));
    }
  }

  private List<Parameter> trainedAmong(List<Parameter> parameters) {
    requireTraining();
    return parameters.stream().filter(parameter -> !parameter.isFrozen()).toList();
  }

  /** Like {@link #addGradients}, for an operation that the device may run together with others. */
  public void queueGradients(List<Parameter> parameters, List<Matrix> reads, GradientOp op) {
    List<Parameter> trained = trainedAmong(parameters);
    if (!trained.isEmpty()) {
      queue.add(new GradientQueue.Entry(trained, reads, op), lanes.current());
    }
  }

  /** Runs work whose {@linkplain #queueGradients queued gradients} start only once it has ended. */
  public void deferringGradients(Runnable work) {
    queue.holdDuring(work, lanes::current);
  }

  private void startBatch(List<GradientQueue.Entry> entries) {
    sideWork.start(
        lanes.current(),
        entries.stream().flatMap(entry -> entry.parameters().stream()).toList(),
        entries.stream().flatMap(entry -> entry.reads().stream()).toList(),
        () -> writes.write(entries));
  }

  /** Writes parameters' gradients on the critical path. Only the forward pass may call it. */
  public void addGradientsNow(List<Parameter> parameters, ParameterWriter writer) {
    List<Parameter> trained = trainedAmong(parameters);
    if (!trained.isEmpty()) {
      sideWork.runInTurn(lanes.current(), trained, () -> writes.write(trained, writer));
    }
  }

  /**
   * The observer is told after each write of gradients, while the lane of that write is selected.
   */
  void observeGradients(Consumer<List<Parameter>> observer) {
    writes.observe(observer);
  }

  /** Differentiates {@code sum(output * upstream)}. */
  public void backward(Tensor output, Tensor upstream) {
    requireOwn(output);
    upstream.value().requireShape("the upstream gradient", output.rows(), output.columns());
    output.addGradientBy(
        gradient -> device().run(new Elementwise.Copy(upstream.valueBeside(output), gradient)));
    backward();
  }

  /**
   * Differentiates the losses that were computed on this tape. Afterwards, every parameter of a
   * group that the pass has reached holds its gradient; other groups are untouched.
   */
  public void backward() {
    requireTraining();
    workspace.keepRoomFor(recording.largestGradientBytes());
    long forwardPeak = workspace.mostLentBytes();
    boolean wasConcurrent = false;
    for (Recording.Node node : recording.drain()) {
      // Not by lane, so that any number of lanes gives the same batches, and so the same bits.
      if (node.concurrent() != wasConcurrent) {
        queue.flush(lanes.current());
        wasConcurrent = node.concurrent();
      }
      differentiate(node);
      if (workspace.lentBytes() > forwardPeak) {
        // Only the first layer or so: running ahead of side work here would raise the peak.
        sideWork.retire(lanes.current(), 0);
      }
    }
    queue.flush(lanes.current());
    lanes.join();
    writes.finish();
  }

  private void differentiate(Recording.Node node) {
    lanes.select(node.lane());
    device().section(node.section());
    if (node.outputs().stream().anyMatch(Tensor::hasGradient)) {
      scoped(node.backward());
    }
    node.saved().forEach(this::giveBack);
    node.outputs().forEach(Tensor::releaseGradient);
  }

  void prepareToRead(Tensor root, int laneOfTensor) {
    requireOpen();
    recording.used(root);
    if (laneOfTensor == TapeLanes.CRITICAL && lanes.current() != TapeLanes.CRITICAL) {
      throw new IllegalStateException("concurrent work cannot use a tensor made outside it");
    }
    lanes.await(laneOfTensor);
  }

  void releaseValue(Matrix value, int laneOfTensor) {
    lanes.await(laneOfTensor);
    giveBack(value);
  }

  Matrix borrow(DataType type, int rows, int columns) {
    requireOpen();
    return workspace.take(type, rows, columns, lanes.current());
  }

  void giveBack(Matrix matrix) {
    workspace.release(matrix, lanes.current());
  }

  void copy(Matrix from, Matrix to, boolean accumulate) {
    device().run(Evaluate.copy(new Evaluate.Values(from), to, accumulate));
  }

  float[] read(Matrix matrix) {
    if (matrix.isDense()) {
      return device().readFloats(matrix);
    }
    Matrix dense = borrow(matrix.type(), matrix.rows(), matrix.columns());
    device().run(new Elementwise.Copy(matrix, dense));
    float[] values = device().readFloats(dense);
    giveBack(dense);
    return values;
  }

  @SuppressWarnings("ReferenceEquality")
  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("this tape is closed, and so are its tensors");
    }
    if (Thread.currentThread() != owner) {
      throw new IllegalStateException(
          "this tape belongs to another thread: give each thread a workspace and a tape");
    }
  }

  void requireTraining() {
    requireOpen();
    if (!training) {
      throw new IllegalStateException("an inference tape has no backward pass, and no gradients");
    }
  }

  void requireOwn(Tensor tensor) {
    if (tensor.tape() != this) {
      throw new IllegalArgumentException(tensor + " belongs to another tape");
    }
  }

  /** Ends the lives of all this tape's tensors. */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      try {
        lanes.join();
      } finally {
        workspace.end();
      }
    }
  }
}
