package trellis.engine;

import org.jspecify.annotations.Nullable;

/**
 * A place in a model's tree of names, such as {@code decoder.0.}, within one group.
 *
 * @param adapters what each linear layer that is declared here or below gets; null for none
 */
public record ParameterScope(
    ParameterGroup group,
    String prefix,
    @Nullable Adapters adapters,
    @Nullable ParameterGroup vectors) {
  public ParameterScope child(String name) {
    return new ParameterScope(group, prefix + name + ".", adapters, vectors);
  }

  /** The same place, within another group. */
  public ParameterScope within(ParameterGroup other) {
    return new ParameterScope(other, prefix, adapters, null);
  }

  /** The same place, where linear layers get adapters or, given null, none. */
  public ParameterScope withAdapters(@Nullable Adapters others) {
    return new ParameterScope(group, prefix, others, vectors);
  }

  /** The same place, but gains, biases and other vectors below it belong to another group. */
  public ParameterScope withVectorsIn(ParameterGroup other) {
    return new ParameterScope(group, prefix, adapters, other);
  }

  public Parameter declare(String name, int rows, int columns, Initializer initializer) {
    return (rows == 1 && vectors != null ? vectors : group)
        .declare(prefix + name, rows, columns, initializer, Parameter.Use.ANY);
  }

  /** Declares a matrix whose {@link Parameter#master} is read, and so is kept when it is frozen. */
  public Parameter declareF32(String name, int rows, int columns, Initializer initializer) {
    return group.declare(prefix + name, rows, columns, initializer, Parameter.Use.IN_F32);
  }

  /**
   * Declares a matrix that is read as {@link Parameter#weights}, and so is packed when it is
   * frozen.
   */
  public Parameter declareWeights(String name, int outputs, int inputs, Initializer initializer) {
    return group.declare(prefix + name, outputs, inputs, initializer, Parameter.Use.PRODUCTS);
  }

  /** The same for a table with a row for each symbol, which embeds or scores them. */
  public Parameter declareTable(String name, int rows, int width, Initializer initializer) {
    return group.declare(prefix + name, rows, width, initializer, Parameter.Use.TABLE);
  }
}
