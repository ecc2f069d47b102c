package trellis.nmt.shape;

/**
 * The layers of an encoder or of a decoder.
 *
 * @param hidden the width of a feed-forward network
 * @param biases whether the feed-forward networks have biases
 */
public record StackShape(
    int layers,
    AttentionShape attention,
    int hidden,
    Activation activation,
    boolean biases,
    NormSpec norm,
    PositionSpec positions) {}
