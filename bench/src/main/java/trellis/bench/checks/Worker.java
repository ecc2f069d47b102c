package trellis.bench.checks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Writer;
import java.util.Map;
import trellis.engine.DeviceChoice;
import trellis.kernels.DeviceException;
import trellis.kernels.cuda.CudaDevice;
import trellis.kernels.cuda.runtime.KernelCompiler;

/**
 * The process in which users' kernels run. A fault on a GPU ruins its whole context, and only the
 * end of a process stops an endless kernel. It reads its device and a {@link CheckJob}, and prints
 * events.
 */
final class Worker implements CheckJob.Progress {
  /** Tells events from whatever a kernel prints. */
  static final String MARK = "\u001Etrellis:";

  /** The one key of each event. A verdict ends a kernel, and is empty if that passed. */
  static final String DOING = "doing", RESULT = "result", VERDICT = "verdict";

  private final JsonMapper json = new JsonMapper();
  private final PrintStream out = new PrintStream(System.out, true, UTF_8);
  private String doing = "starting";

  /** The arguments are the job's class, the index of the kernel to start from, and the seed. */
  public static void main(String[] args) throws IOException, ClassNotFoundException {
    Worker worker = new Worker();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    DeviceChoice choice = worker.json.readValue(in.readLine(), DeviceChoice.class);
    CheckJob job =
        worker.json.readValue(in.readLine(), Class.forName(args[0]).asSubclass(CheckJob.class));
    Thread.ofPlatform().daemon().start(() -> endWithParent(in));
    try (CudaDevice device = (CudaDevice) choice.open()) {
      for (int index = Integer.parseInt(args[1]); index < job.labels().size(); index++) {
        if (!worker.passes(job, index, device, Long.parseLong(args[2]))) {
          break; // Whatever it has damaged must not count against the next one.
        }
      }
    }
  }

  private static void endWithParent(BufferedReader in) {
    try {
      in.transferTo(Writer.nullWriter());
    } catch (IOException closed) {
      // That too means that the parent has gone.
    }
    Runtime.getRuntime().halt(1);
  }

  private boolean passes(CheckJob job, int index, CudaDevice device, long seed) {
    String failure = "";
    try {
      job.run(index, device, seed, this);
    } catch (KernelCompiler.Failure e) {
      failure = "it does not compile:\n" + e.getMessage();
    } catch (Rejection | DeviceException | IllegalArgumentException e) {
      failure = String.valueOf(e.getMessage());
    } catch (RuntimeException e) {
      failure = "it crashed while " + doing + ": " + e.getMessage();
    }
    send(VERDICT, failure);
    return failure.isEmpty();
  }

  @Override
  public void doing(String what) {
    doing = what;
    send(DOING, what);
  }

  @Override
  public void found(Record result) {
    send(RESULT, result);
  }

  @Override
  public void log(String line) {
    out.println(line);
  }

  private void send(String key, Object value) {
    out.println(MARK + json.valueToTree(Map.of(key, value)));
  }
}
