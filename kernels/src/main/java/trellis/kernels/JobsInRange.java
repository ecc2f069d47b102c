package trellis.kernels;

import static trellis.kernels.JobTable.BARRED;
import static trellis.kernels.JobTable.BARRED_START;
import static trellis.kernels.JobTable.BEGIN;
import static trellis.kernels.JobTable.CHAINS;
import static trellis.kernels.JobTable.CHAINS_START;
import static trellis.kernels.JobTable.DUE;
import static trellis.kernels.JobTable.FALLBACK;
import static trellis.kernels.JobTable.LINE;
import static trellis.kernels.JobTable.LINK;
import static trellis.kernels.JobTable.MATCHED;
import static trellis.kernels.JobTable.MAX_LENGTH;
import static trellis.kernels.JobTable.PREFIX_LENGTH;
import static trellis.kernels.JobTable.PREFIX_START;
import static trellis.kernels.JobTable.RULES;
import static trellis.kernels.JobTable.TOP_K;
import static trellis.kernels.KnownInts.requireIndex;

/** The rule that a search's jobs lead to no place outside its memory, and no unknown token. */
record JobsInRange(Beams.Queue queue, int maxLength, int classes) implements IndexRule {
  @Override
  public void check(Known known) {
    KnownInts jobs = KnownInts.of(known, queue.jobs());
    KnownInts rules = KnownInts.of(known, queue.rules());
    KnownInts special = KnownInts.of(known, queue.special());
    for (int i = 0; special != null && i < queue.special().columns(); i++) {
      requireIndex("special id", special.get(i), i, classes);
    }
    for (int job = 0; jobs != null && job < queue.jobs().rows(); job++) {
      requireIndex("MAX_LENGTH", jobs.get(job, MAX_LENGTH), job, maxLength + 1);
      requireIndex("number of chains", jobs.get(job, CHAINS), job, TokenRules.MAX_CHAINS + 1);
      requireIndex("begin token", jobs.get(job, BEGIN), job, classes);
      requireIndex("TOP_K", jobs.get(job, TOP_K), job, Beams.MAX_BEAM + 1);
      requireIndex("job in line", Math.max(0, jobs.get(job, LINE)), job, queue.jobs().rows());
      if (rules == null) {
        continue;
      }
      var own = new RulesOfJob(rules, jobs.get(job, RULES), job);
      for (int i = 0; i < jobs.get(job, PREFIX_LENGTH); i++) {
        requireIndex("forced token", own.at(jobs.get(job, PREFIX_START) + i), job, classes);
      }
      for (int i = 0; i < jobs.get(job, CHAINS); i++) {
        requireChain(own, own.at(jobs.get(job, CHAINS_START) + i));
      }
      for (int i = 0; i < jobs.get(job, BARRED); i++) {
        int start = own.at(jobs.get(job, BARRED_START) + i);
        int end = own.at(jobs.get(job, BARRED_START) + i + 1);
        requireIndex("start of a barred phrase", start, job, end);
        requireIndex("barred token", own.at(end - 1), job, classes);
      }
    }
  }

  private void requireChain(RulesOfJob rules, int start) {
    for (int link = start; ; link += LINK) {
      int fallback = rules.at(link + FALLBACK) - start;
      if (rules.at(link + MATCHED) > 0) {
        requireIndex("fallback", fallback % LINK == 0 ? fallback : -1, rules.job(), link - start);
      }
      int due = rules.at(link + DUE);
      if (due == -1) {
        return;
      }
      requireIndex("required token", due, rules.job(), classes);
    }
  }

  private record RulesOfJob(KnownInts all, int start, int job) {
    int at(int place) {
      requireIndex("place of a rule", start < 0 ? start : start + place, job, all.view().columns());
      return all.get(start + place);
    }
  }
}
