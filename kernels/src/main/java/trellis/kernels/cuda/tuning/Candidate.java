package trellis.kernels.cuda.tuning;

import java.util.function.Consumer;

/**
 * One way to carry an operation out, on any operands of one {@link Tunable#problem}.
 *
 * @param name what {@link Tuning} stores, so it must mean the same in every process
 */
public record Candidate<O>(String name, Consumer<O> launch) {}
