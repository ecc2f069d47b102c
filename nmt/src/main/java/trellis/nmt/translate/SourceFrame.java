package trellis.nmt.translate;

import java.util.ArrayList;
import java.util.List;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.search.Request;
import trellis.nmt.shape.ModelShape;
import trellis.pipeline.translate.Guidance;
import trellis.text.InputException;

/**
 * What a model has room for round a line. An encoder and a decoder each have their own positions,
 * and a language model's prompt shares them with its answer.
 */
final class SourceFrame {
  /** Lines up to this many pieces are translated whole, however short the training sentences. */
  private static final int NEVER_SPLIT = 32;

  /** The tokens that an answer may have beyond its share for each of the source's. */
  private static final int SPARE_TOKENS = 10;

  private final TextCodec codec;
  private final ModelSpec spec;
  private final int positions;
  private final boolean isShared;
  private final double ratio;

  SourceFrame(ModelSpec spec, TextCodec codec) {
    this.spec = spec;
    this.codec = codec;
    positions = spec.shape().maxPositions();
    isShared = spec.shape().isLanguageModel();
    ratio = isShared ? Answers.lengthRatio(codec, spec.lengthRatio()) : spec.lengthRatio();
  }

  /** The most pieces of a line that is translated in one go. */
  int longest() {
    int usual = Math.clamp(spec.longestSource(), NEVER_SPLIT, ModelShape.OWN_POSITIONS / 3);
    if (!isShared) {
      return usual;
    }
    int room = positions - codec.encodeSource("x").whole().length - SPARE_TOKENS;
    int fitting = (int) (room / (1 + 2 * ratio));
    if (fitting < 1) {
      throw new InputException(
          "the prompt leaves no room for a line in the model's " + positions + " positions");
    }
    return Math.min(usual, fitting);
  }

  /** A line in its prompt, with its terms and then its match, less those that find no room. */
  TextCodec.Source encode(String line, Guidance guidance) {
    List<Prompt.Example> examples = new ArrayList<>();
    guidance.terms().forEach((term, target) -> examples.add(new Prompt.Example(term, target)));
    if (guidance.match() != null) {
      examples.add(new Prompt.Example(guidance.match().source(), guidance.match().target()));
    }
    while (true) {
      TextCodec.Source source = codec.encodeSource(line, examples);
      if (examples.isEmpty() || fits(source, answerLimit(source))) {
        return source;
      }
      examples.removeLast();
    }
  }

  /** Whether a source leaves room for so many tokens of output, and for their end. */
  boolean fits(TextCodec.Source source, int output) {
    int read = source.whole().length;
    return (isShared ? read + output : Math.max(read, output)) < positions;
  }

  /** A search with no rules, for an output that is not empty. */
  Request request(TextCodec.Source source) {
    if (!isShared) {
      return Request.of(source.whole(), ratio, positions);
    }
    Request free = Request.ofPrompt(source.whole(), answerLimit(source), positions);
    return free.withLengths(2, free.maxLength());
  }

  private int answerLimit(TextCodec.Source source) {
    return (int) Math.round(2 * ratio * source.pieces().length) + SPARE_TOKENS;
  }
}
