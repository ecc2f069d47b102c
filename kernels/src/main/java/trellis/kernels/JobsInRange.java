package trellis.kernels;

import static trellis.kernels.JobTable.BARRED;
import static trellis.kernels.JobTable.BARRED_START;
import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.CHAINS_START;
import static trellis.kernels.JobTable.DUE;
import static trellis.kernels.JobTable.FALLBACK;
import static trellis.kernels.JobTable.LINK;
import static trellis.kernels.JobTable.MATCHED;
import static trellis.kernels.JobTable.MAX_LENGTH;
import static trellis.kernels.JobTable.PREFIX_LENGTH;
import static trellis.kernels.JobTable.PREFIX_START;
import static trellis.kernels.KnownInts.requireIndex;

/** The rule that a search's jobs lead to no place outside its memory, and no unknown token. */
record JobsInRange(Beams.Queue queue, int maxLength, int classes) implements IndexRule {
  @Override
  public void check(Known known) {
    KnownInts jobs = KnownInts.of(known, queue.jobs());
    KnownInts rules = KnownInts.of(known, queue.rules());
    for (int job = 0; jobs != null && job < queue.jobs().rows(); job++) {
      requireIndex("MAX_LENGTH", jobs.get(job, MAX_LENGTH), job, maxLength + 1);
      requireIndex("number of chains", jobs.get(job, CHAINS), job, TokenRules.MAX_CHAINS + 1);
      if (rules == null) {
        continue;
      }
      for (int i = 0; i < jobs.get(job, PREFIX_LENGTH); i++) {
        requireIndex("forced token", at(rules, jobs.get(job, PREFIX_START) + i, job), job, classes);
      }
      for (int i = 0; i < jobs.get(job, CHAINS); i++) {
        requireChain(rules, at(rules, jobs.get(job, CHAINS_START) + i, job), job);
      }
      for (int i = 0; i < jobs.get(job, BARRED); i++) {
        int start = at(rules, jobs.get(job, BARRED_START) + i, job);
        int end = at(rules, jobs.get(job, BARRED_START) + i + 1, job);
        requireIndex("start of a barred phrase", start, job, end);
        requireIndex("barred token", at(rules, end - 1, job), job, classes);
      }
    }
  }

  private void requireChain(KnownInts rules, int start, int job) {
    for (int link = start; ; link += LINK) {
      int fallback = at(rules, link + FALLBACK, job) - start;
      if (at(rules, link + MATCHED, job) > 0) {
        requireIndex("fallback", fallback % LINK == 0 ? fallback : -1, job, link - start);
      }
      int due = at(rules, link + DUE, job);
      if (due == -1) {
        return;
      }
      requireIndex("required token", due, job, classes);
    }
  }

  private int at(KnownInts rules, int place, int job) {
    requireIndex("place of a rule", place, job, queue.rules().columns());
    return rules.get(place);
  }
}
