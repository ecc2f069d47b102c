package trellis.engine;

/** A place in a model's tree of names, such as {@code decoder.0.}, within one group. */
public record ParameterScope(ParameterGroup group, String prefix) {
  public ParameterScope child(String name) {
    return new ParameterScope(group, prefix + name + ".");
  }

  /** The same place, within another group. */
  public ParameterScope within(ParameterGroup other) {
    return new ParameterScope(other, prefix);
  }

  public Parameter declare(String name, int rows, int columns, Initializer initializer) {
    return group.declare(prefix + name, rows, columns, initializer);
  }

  /**
   * Declares a matrix whose {@link Parameter#master} is read, and so is kept even for inference.
   */
  public Parameter declareF32(String name, int rows, int columns, Initializer initializer) {
    return group.keepF32(declare(name, rows, columns, initializer));
  }
}
