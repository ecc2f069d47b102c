/**
 * What every back end requires of its operands, so that no kernel reads or writes outside them. On
 * a GPU, shapes and types are checked when work is captured, and not when it is replayed.
 */
package trellis.kernels.checks;
