package trellis.kernels.cuda.tuning;

import java.util.List;
import trellis.kernels.DataType;

/** An operation that has several candidates, for {@link Tuning#run}. O holds its operands. */
public interface Tunable<O> {
  /** Names all that the candidates depend on: everything but the operands' addresses and values. */
  String problem(O operands);

  /** At least one. The first serves outside captured work, so it should be the plainest. */
  List<Candidate<O>> candidates(O operands);

  /** Operands of the same problem, made by the trial. The real ones must not be touched. */
  O standIns(O operands, Trial trial);

  /** Computes the right result. It may leave NaN in the elements that it does not vouch for. */
  default void reference(O standIns, List<Candidate<O>> candidates) {
    candidates.getFirst().launch().accept(standIns);
  }

  /** How far an element may be off, as a share of its matrix's largest. */
  double tolerance(O operands);

  /** Whether the first candidate serves even if the trial finds none right. */
  default boolean trustsFirst(O operands) {
    return false;
  }

  /** Two roundings of bf16; or in f32, what another order of summing costs. */
  static double roundings(DataType type) {
    return type == DataType.BF16 ? 0x1p-6 : 0x1p-12;
  }
}
