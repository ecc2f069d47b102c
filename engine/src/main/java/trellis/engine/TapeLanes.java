package trellis.engine;

/** Which lane a tape issues its operations to: the critical path, or the branch beside it. */
final class TapeLanes {
  static final int CRITICAL = 0;

  /** It carries {@link Tape#concurrently}. */
  static final int BRANCH = 1;

  private final Workspace workspace;
  private final SideWork sideWork;
  private int current = CRITICAL;
  private boolean branchIsAhead;

  TapeLanes(Workspace workspace, SideWork sideWork) {
    this.workspace = workspace;
    this.sideWork = sideWork;
  }

  int current() {
    return current;
  }

  /** Work on the branch always starts after all that the critical path holds so far. */
  void select(int lane) {
    if (lane == BRANCH && current != BRANCH) {
      follow(BRANCH, CRITICAL);
      branchIsAhead = true;
    }
    current = lane;
    workspace.device().lanes().select(lane);
  }

  /** Waits for the lane that makes a tensor, before that is read or its memory is reused. */
  void await(int laneOfTensor) {
    if (laneOfTensor == BRANCH && current == CRITICAL && branchIsAhead) {
      join();
    }
  }

  /** Selects the critical path, and makes it wait for all other work. */
  void join() {
    if (branchIsAhead) {
      workspace.device().lanes().select(BRANCH);
      sideWork.retire(BRANCH, 0);
      follow(CRITICAL, BRANCH);
      branchIsAhead = false;
    }
    select(CRITICAL);
    sideWork.retire(CRITICAL, 0);
  }

  private void follow(int lane, int leader) {
    sideWork.follow(lane, leader);
    workspace.shareFreeBlocksOf(leader);
  }
}
