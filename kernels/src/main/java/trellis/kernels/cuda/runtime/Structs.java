package trellis.kernels.cuda.runtime;

import java.util.List;

/**
 * A kernel argument that is an array of {@code capacity} structs, of which these are the first. The
 * kernel wraps the array in a struct, and takes it as {@code const __grid_constant__}.
 */
public record Structs(List<? extends Record> items, int capacity) {}
