package trellis.engine.ranks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import trellis.engine.DeviceChoice;
import trellis.kernels.AllReduce;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.DeviceException;
import trellis.kernels.Matrix;

/**
 * The ranks that {@code mpirun} or {@code srun} started. MPI carries their messages and the CPU's
 * sums, and NCCL a GPU's sums. Each rank must end with {@link #finish} or {@link #abort}.
 */
public final class MpiJob implements Ranks {
  private static final int TRIAL_VALUES = 1 << 22;

  private final OpenMpi mpi;
  private @Nullable AllReduce allReduce;
  private String transport = "MPI";

  /**
   * How many ranks were started with this process, by its environment. It loads no library.
   *
   * @throws DeviceException if MPICH's launcher started several, which would each train alone
   */
  public static int launched(Map<String, String> environment) {
    String ofOpenMpi = environment.get("OMPI_COMM_WORLD_SIZE");
    if (ofOpenMpi != null) {
      return Integer.parseInt(ofOpenMpi);
    }
    // Slurm sets SLURM_NTASKS for a batch script too, but this one only for what srun starts.
    String ofSlurm = environment.getOrDefault("SLURM_STEP_NUM_TASKS", "1");
    // srun may set PMI_SIZE too, but not MPI_LOCALNRANKS.
    String ofPmi = environment.getOrDefault("PMI_SIZE", "1");
    boolean mpich = environment.containsKey("MPI_LOCALNRANKS") || !ofPmi.equals(ofSlurm);
    if (mpich && !ofPmi.equals("1")) {
      throw new DeviceException(
          "the mpirun of MPICH or Intel MPI started these ranks, but Trellis needs Open MPI's");
    }
    return Integer.parseInt(ofSlurm);
  }

  /**
   * Names MPI's library, without starting it.
   *
   * @throws DeviceException if it is missing
   */
  public static String findLibrary() {
    return OpenMpi.load().location();
  }

  /**
   * Joins the other ranks. A process can do so only once.
   *
   * @throws DeviceException if Open MPI is missing, or cannot reach them
   */
  public MpiJob() {
    mpi = new OpenMpi();
    int launched = launched(System.getenv());
    if (mpi.size() != launched) {
      throw new DeviceException(
          "%d tasks were started, but MPI joined %d: start them with srun --mpi=pmix, or mpirun"
              .formatted(launched, mpi.size()));
    }
  }

  /**
   * This rank's share of the cores that it may run on, which other ranks may have been given too.
   */
  public int cores() {
    List<String> places = exchange(mpi.host() + " " + allowedCores());
    int sharing = Collections.frequency(places, places.get(index()));
    return Math.max(1, Runtime.getRuntime().availableProcessors() / sharing);
  }

  private static List<String> allowedCores() {
    try {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("Cpus_allowed_list"))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Opens this rank's device, and connects it to the others'. A host's ranks take its GPUs in turn.
   */
  public Device open(DeviceChoice choice) {
    List<String> hosts = exchange(mpi.host());
    Device device = choice.open(Collections.frequency(hosts.subList(0, index()), mpi.host()));
    List<String> kinds =
        exchange(
            (device.kind() == Device.Kind.GPU ? "a GPU in " : "the CPU in ") + device.weightType());
    for (int other = 1; other < count(); other++) {
      if (!kinds.get(other).equals(kinds.getFirst())) {
        throw new DeviceException(
            "rank 0 would compute on %s, but rank %d, at %s, on %s"
                .formatted(kinds.getFirst(), other, hosts.get(other), kinds.get(other)));
      }
    }
    allReduce =
        device
            .joinRanks(index(), count(), this::fromWriter)
            .map(link -> tryOut(link, device))
            .orElse(values -> sumOn(device, values));
    return device;
  }

  private void sumOn(Device cpu, Matrix values) {
    float[] sums = cpu.readFloats(values);
    mpi.sumInPlace(sums);
    cpu.write(values, sums);
  }

  // NCCL connects at its first sum, and a fault in the network should show before hours of parsing.
  private AllReduce tryOut(AllReduce.Link link, Device gpu) {
    transport = link.name();
    link.onFailure(this::endAfterLinkFailure);
    float[] ones = new float[TRIAL_VALUES];
    Arrays.fill(ones, 1);
    Matrix trial = gpu.allocate(DataType.F32, 1, TRIAL_VALUES);
    gpu.write(trial, ones);
    link.sum(trial);
    for (float sum : gpu.readFloats(trial)) {
      if (sum != (float) count()) {
        throw new DeviceException(transport + " summed " + count() + " ones to " + sum);
      }
    }
    trial.buffer().close();
    return link;
  }

  /**
   * The launcher ends the other ranks once this one is gone. Aborting the communicator alone would
   * let the waiting thread go on, and perhaps save, with sums that were never finished.
   */
  private void endAfterLinkFailure(String reason) {
    System.err.println(
        "trellis: rank " + index() + " lost its link to the others: " + reason.strip());
    Runtime.getRuntime().halt(1);
  }

  /** What sums the gradients, such as "NCCL 2.28.9". */
  public String transport() {
    return transport;
  }

  @Override
  public int index() {
    return mpi.rank();
  }

  @Override
  public int count() {
    return mpi.size();
  }

  @Override
  public double[] sum(double... values) {
    return mpi.sum(values);
  }

  @Override
  public void sum(Matrix values) {
    Objects.requireNonNull(allReduce, "open a device first").sum(values);
  }

  @Override
  public List<byte[]> exchange(byte[] mine) {
    return mpi.allGather(mine);
  }

  private List<String> exchange(String mine) {
    return exchange(mine.getBytes(UTF_8)).stream().map(text -> new String(text, UTF_8)).toList();
  }

  /** Waits for the other ranks, and leaves. The device must still be open. */
  public void finish() {
    meet();
    if (allReduce != null) {
      allReduce.close();
    }
    mpi.finish();
  }

  /** Ends every rank's process, since the others would wait for this one for ever. */
  public void abort(int exitCode) {
    mpi.abort(exitCode);
  }
}
