package trellis.nmt.model;

import java.util.Optional;
import trellis.engine.Adapters;
import trellis.engine.ParameterGroup;
import trellis.engine.ParameterScope;
import trellis.engine.Parameters;
import trellis.runs.Added;
import trellis.text.InputException;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/** Which of a model's parameters an optimiser is to change, and which it is to treat apart. */
public record TrainedParts(Lora lora, Scales scales) {
  /** Every parameter, all alike. */
  public static final TrainedParts ALL = new TrainedParts(Lora.NONE, Scales.EVEN);

  /** Low-rank adapters on the linear layers, beside frozen weights. A rank of 0 is for none. */
  public record Lora(
      @Flag(
              name = "--lora-rank",
              help =
                  "Freeze the model to fine-tune, and train adapters of this rank; 0 trains all of"
                      + " it.",
              min = 0,
              max = 512)
          @Added(before = "0")
          int rank,
      @Flag(
              name = "--lora-alpha",
              help = "An adapter counts X / rank times; 0 for twice the rank.",
              min = 0,
              max = 1e6)
          @Added(before = "0")
          float alpha) {
    public static final Lora NONE = new Lora(0, 0);

    public Lora {
      Ranges.check(Lora.class, rank, alpha);
    }

    public float alphaOrDefault() {
      return alpha > 0 ? alpha : 2 * rank;
    }
  }

  /** What multiplies the rate and the decay of the embeddings, and of the gains and biases. */
  public record Scales(
      @Flag(
              name = "--embedding-lr-scale",
              help = "Multiplies --lr for the embeddings and the output layer.",
              min = 0,
              max = 1000)
          @Added(before = "1")
          float embeddingRate,
      @Flag(
              name = "--embedding-decay-scale",
              help = "Multiplies --weight-decay for them.",
              min = 0,
              max = 1000)
          @Added(before = "1")
          float embeddingDecay,
      @Flag(
              name = "--vector-lr-scale",
              help = "Multiplies --lr for the stacks' gains and biases.",
              min = 0,
              max = 1000)
          @Added(before = "1")
          float vectorRate,
      @Flag(
              name = "--vector-decay-scale",
              help = "Multiplies --weight-decay for them.",
              min = 0,
              max = 1000)
          @Added(before = "1")
          float vectorDecay) {
    public static final Scales EVEN = new Scales(1, 1, 1, 1);

    public Scales {
      Ranges.check(Scales.class, embeddingRate, embeddingDecay, vectorRate, vectorDecay);
    }
  }

  public TrainedParts {
    if (lora.rank() == 0 && lora.alpha() != 0) {
      throw new InputException("--lora-alpha needs --lora-rank");
    }
    if (lora.rank() > 0 && !scales.equals(Scales.EVEN)) {
      throw new InputException(
          "--lora-rank trains adapters alone, so the embeddings and vectors have no rate or decay"
              + " to scale");
    }
  }

  /** Where a model declares its tables. */
  ParameterScope tables(Parameters parameters, ParameterGroup core) {
    return apart(parameters, "embeddings", scales.embeddingRate(), scales.embeddingDecay())
        .orElse(core)
        .scope();
  }

  /** Where it declares its stacks. */
  ParameterScope stacks(Parameters parameters, ParameterGroup core) {
    if (lora.rank() > 0) {
      return core.scope()
          .withAdapters(
              new Adapters(parameters.newGroup("adapters"), lora.rank(), lora.alphaOrDefault()));
    }
    return apart(parameters, "vectors", scales.vectorRate(), scales.vectorDecay())
        .map(core.scope()::withVectorsIn)
        .orElse(core.scope());
  }

  private static Optional<ParameterGroup> apart(
      Parameters parameters, String name, float rate, float decay) {
    return rate == 1 && decay == 1
        ? Optional.empty()
        : Optional.of(parameters.newGroup(name).scaled(rate, decay));
  }
}
