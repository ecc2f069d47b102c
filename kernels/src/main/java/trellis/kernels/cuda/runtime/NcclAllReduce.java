package trellis.kernels.cuda.runtime;

import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import trellis.kernels.AllReduce;
import trellis.kernels.DataType;
import trellis.kernels.Matrix;
import trellis.kernels.cuda.foreign.Nccl;

/** One GPU's end of an NCCL communicator. */
public final class NcclAllReduce implements AllReduce.Link {
  private final Gpu gpu;
  private final CudaMemory memory;
  private final Streams streams;
  private final Launcher launcher;
  private final Nccl nccl;
  private final long communicator;
  private @Nullable LinkWatch watch;
  private boolean closed;

  public NcclAllReduce(
      Gpu gpu,
      CudaMemory memory,
      Streams streams,
      Launcher launcher,
      int rank,
      int ranks,
      UnaryOperator<byte[]> fromFirstRank) {
    this.gpu = gpu;
    this.memory = memory;
    this.streams = streams;
    this.launcher = launcher;
    nccl = new Nccl(gpu.card().driverMajor());
    gpu.bind();
    byte[] id = fromFirstRank.apply(rank == 0 ? nccl.newId() : new byte[0]);
    communicator = nccl.join(id, rank, ranks);
  }

  /** Such as "NCCL 2.28.9". */
  @Override
  public String name() {
    return "NCCL " + nccl.version();
  }

  /** From now on, tells another thread's {@code action} if a link to the other ranks fails. */
  @Override
  public void onFailure(Consumer<String> action) {
    stopWatching();
    watch = new LinkWatch(() -> nccl.failure(communicator), Duration.ofSeconds(1), action);
  }

  private void stopWatching() {
    if (watch != null) {
      watch.close();
    }
  }

  @Override
  public void sum(Matrix values) {
    if (closed) {
      throw new IllegalStateException("the connection to the other ranks is closed");
    }
    if (values.type() != DataType.F32 || !values.isDense()) {
      throw new IllegalArgumentException(values + " must be dense and F32 to be summed");
    }
    long address = memory.address(values);
    launcher.submit(
        "all_reduce",
        2 * values.bytes(),
        0,
        () -> nccl.sum(communicator, address, values.size(), Addresses.of(streams.current())));
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      stopWatching();
      gpu.bind();
      nccl.leave(communicator);
    }
  }
}
