package trellis.pipeline.memory;

import java.util.ArrayList;
import java.util.List;

/**
 * One place where two sentences differ: the words from {@code from} to {@code end} of the old one
 * became those from {@code newFrom} to {@code newEnd} of the new one. Either run may be empty.
 */
record Edit(int from, int end, int newFrom, int newEnd) {
  /** What lies outside their longest common subsequence, in order. */
  static List<Edit> between(List<String> old, List<String> now) {
    int[][] common = new int[now.size() + 1][old.size() + 1];
    for (int n = now.size() - 1; n >= 0; n--) {
      for (int o = old.size() - 1; o >= 0; o--) {
        common[n][o] =
            now.get(n).equals(old.get(o))
                ? common[n + 1][o + 1] + 1
                : Math.max(common[n + 1][o], common[n][o + 1]);
      }
    }
    List<Edit> edits = new ArrayList<>();
    int from = 0;
    int newFrom = 0;
    for (int n = 0, o = 0; n < now.size() && o < old.size(); ) {
      if (now.get(n).equals(old.get(o))) {
        edits.add(new Edit(from, o, newFrom, n));
        from = ++o;
        newFrom = ++n;
      } else if (common[n + 1][o] >= common[n][o + 1]) {
        n++;
      } else {
        o++;
      }
    }
    edits.add(new Edit(from, old.size(), newFrom, now.size()));
    edits.removeIf(edit -> edit.from == edit.end && edit.newFrom == edit.newEnd);
    return edits;
  }
}
