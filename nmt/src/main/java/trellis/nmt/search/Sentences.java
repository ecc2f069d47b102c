package trellis.nmt.search;

import java.util.List;
import trellis.kernels.JobTable;

/** Sentences laid end to end in an encoder's memory, each with its end token. */
final class Sentences {
  private final List<int[]> ids;
  private final int[] starts;
  private int longest = 1;

  Sentences(List<int[]> ids) {
    this.ids = List.copyOf(ids);
    starts = new int[ids.size() + 1];
    for (int i = 0; i < ids.size(); i++) {
      starts[i + 1] = starts[i] + ids.get(i).length + 1;
      longest = Math.max(longest, ids.get(i).length + 1);
    }
  }

  List<int[]> ids() {
    return ids;
  }

  JobTable.Rows rowsOf(int sentence) {
    return new JobTable.Rows(starts[sentence], starts[sentence + 1]);
  }

  int rows() {
    return starts[ids.size()];
  }

  int longest() {
    return longest;
  }
}
