package trellis.kernels;

import org.jspecify.annotations.Nullable;

/**
 * What an operation requires of the ids and offsets that lie in a device's memory. Rules are
 * records, since equal ones need only one check.
 */
public interface IndexRule {
  /** Throws if the indices are known, and wrong. */
  void check(Known known);

  /** The host knows all of the CPU's indices, and those of a GPU's that it wrote itself. */
  interface Known {
    /** All of an I32 buffer's elements, which must not be changed; or null. */
    int @Nullable [] contents(Buffer buffer);
  }
}
