package trellis.nmt.translate;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.ModelSpec;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.Request;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.Sentence;
import trellis.text.InputException;

/** Turns a line into ids, and each attempt at it into a request for the search. */
final class RequestEncoder {
  /** By how many nats a hypothesis may lag the best in an approximate search. */
  private static final int MARGIN = 2;

  private final TextCodec codec;
  private final ModelSpec spec;
  private final NeuralText text;
  private final SourceFrame frame;

  private final int positions;
  private final int[] lead;
  private final boolean binding;
  private final boolean approximate;

  /**
   * For a model and what it knows of text.
   *
   * @param binding whether an output must hold the words of the template that its line brings
   * @param approximate whether the search may drop hypotheses that lag far behind
   */
  RequestEncoder(
      ModelSpec spec, SourceFrame frame, NeuralText text, boolean binding, boolean approximate) {
    this.spec = spec;
    this.frame = frame;
    this.text = text;
    this.binding = binding;
    this.approximate = approximate;
    codec = text.codec();
    positions = spec.shape().maxPositions();

    lead = spec.outputs().forcesLead() ? codec.targetLead() : new int[0];
  }

  /** Ids for a request whose template, if it brings one, is encoded already. */
  EncodedLine encode(Sentence request, int @Nullable [] template) {
    boolean complete = request.translation() != null;
    int[] prefix =
        request.translation() != null
            ? codec.encodeTarget(request.translation())
            : TextCodec.joined(codec.targetLead(), text.encodePrefix(request.prefix()));
    TextCodec.Source source = frame.encode(request.source(), request.guidance());
    if (request.guidance().keepsWhole()) {
      codec.requireLanguage(source);
    }
    int pieces = source.pieces().length;
    if (pieces == 0 && spec.shape().isLanguageModel()) {
      if (prefix.length > 0) {
        throw new InputException(
            "a language model takes no prefix or translation for a blank line");
      }
      return new EncodedLine(null, null, lead, false, request);
    }
    if (!frame.fits(source, prefix.length) || (template != null && template.length >= positions)) {
      String reason =
          request.parts().isEmpty()
              ? "a sentence"
              : "a line with a template, a prefix or a given translation is taken whole, so each";
      throw new InputException(reason + " must be under " + positions + " pieces");
    }
    return new EncodedLine(
        pieces == 0 && prefix.length == 0 ? null : source,
        template,
        prefix.length == 0 ? lead : prefix,
        complete,
        request);
  }

  /** What to search for, when so many outputs are wanted. */
  Request request(Attempt attempt, int nbest) {
    EncodedLine of = attempt.sentence();
    Request free = frame.request(attempt.source()).withTemplate(attempt.template());
    if (of.complete()) {
      return free.withPrefix(of.prefix()).withLengths(1, of.prefix().length + 1);
    }
    Guidance guidance = of.request().guidance();
    Request seeded = free.withPrefix(of.prefix(), lead.length).withSeed(of.request().seed());
    if (approximate && nbest == 1 && !guidance.isRetry()) {
      seeded = seeded.withMargin(MARGIN);
    }
    if (binding) {
      seeded = text.bind(seeded, of.request().template());
    }
    return spec.outputs()
        .applyTo(
            text.guide(seeded, guidance),
            lead.length,
            !guidance.keepsWhole() && !spec.shape().isLanguageModel());
  }

  /**
   * A second search for an output that Trellis's own limit has cut, if its model allows more. A
   * language model that gets so far is no longer translating.
   */
  Optional<Request> longer(EncodedLine line, Request request, List<Hypothesis> found) {
    boolean cut =
        !line.complete()
            && !spec.shape().isLanguageModel()
            && !line.request().guidance().keepsWhole()
            && !found.isEmpty()
            && found.getFirst().ids().length + 1 == request.maxLength();
    return cut && spec.outputs().maxLength() > request.maxLength()
        ? Optional.of(request.withLengths(request.minLength(), spec.outputs().maxLength()))
        : Optional.empty();
  }
}
