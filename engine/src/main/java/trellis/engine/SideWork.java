package trellis.engine;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import trellis.kernels.Lanes;
import trellis.kernels.Matrix;

/**
 * Runs parameters' gradients on spare lanes: nothing in a backward pass waits for them. What such
 * work reads is kept from reuse until the lane that started it has waited for it.
 */
final class SideWork {
  /** How many pieces a lane may run ahead of. More overlap costs more memory. */
  private static final int LAG = 8;

  /** Pieces that read more than this keep the device busy anyway. */
  private static final long LAG_BYTES = 32 << 20;

  private record Pending(Lanes.Mark done, List<Matrix> reads) {}

  private final Workspace workspace;
  private final Lanes lanes;
  private final List<Deque<Pending>> pendingOfLane =
      List.of(new ArrayDeque<>(), new ArrayDeque<>());
  private final Map<Parameter, Integer> lastLane = new HashMap<>();
  private int turn;

  SideWork(Workspace workspace) {
    this.workspace = workspace;
    this.lanes = workspace.device().lanes();
  }

  /**
   * Runs work that writes these parameters' gradients, after all that {@code from} holds so far.
   */
  void start(int from, List<Parameter> written, List<Matrix> reads, Runnable work) {
    if (lanes.count() == 1) {
      work.run();
      return;
    }
    int firstSpare = Math.min(TapeLanes.BRANCH + 1, lanes.count() - 1);
    int lane =
        lastLane.getOrDefault(
            written.getFirst(), firstSpare + turn++ % (lanes.count() - firstSpare));
    follow(lane, from);
    for (Parameter parameter : written) {
      Integer earlier = lastLane.put(parameter, lane);
      if (earlier != null && earlier != lane) {
        follow(lane, earlier);
      }
    }
    work.run();
    reads.forEach(workspace::retain);
    pendingOfLane.get(from).add(new Pending(lanes.mark(), reads));
    lanes.select(from);
    retire(from, piecesToKeep(pendingOfLane.get(from)));
  }

  private static int piecesToKeep(Deque<Pending> pending) {
    int count = 0;
    long bytes = 0;
    for (Pending piece : pending.reversed()) {
      if (count == LAG || bytes >= LAG_BYTES) {
        break;
      }
      bytes += piece.reads().stream().mapToLong(Matrix::bytes).sum();
      count++;
    }
    return count;
  }

  /** Runs such work on the lane that asks, in order with other writes of the same gradients. */
  void runInTurn(int lane, List<Parameter> written, Runnable work) {
    written.stream()
        .map(lastLane::get)
        .filter(Objects::nonNull)
        .distinct()
        .forEach(earlier -> follow(lane, earlier));
    work.run();
    if (lane != 0) {
      follow(0, lane);
      lanes.select(lane);
    }
  }

  /** Selects {@code lane}, and makes it wait for all that {@code leader} holds so far. */
  void follow(int lane, int leader) {
    lanes.select(leader);
    Lanes.Mark mark = lanes.mark();
    lanes.select(lane);
    mark.await();
  }

  /** Makes the selected lane wait for the work that it started, but for the newest {@code keep}. */
  void retire(int lane, int keep) {
    Deque<Pending> pending = pendingOfLane.get(lane);
    while (pending.size() > keep) {
      Pending oldest = pending.remove();
      oldest.done().await();
      oldest.reads().forEach(matrix -> workspace.release(matrix, lane));
    }
  }
}
