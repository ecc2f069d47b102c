package trellis.nmt.model;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import trellis.engine.ParameterGroup;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;

/** Self-attention, attention to the source and perhaps the template, and a feed-forward network. */
final class DecoderLayer {
  private record TemplatePart(CrossAttention attention, TemplateGate gate) {}

  private final int index;
  private final SelfAttention selfAttention;
  private final AddAndNorm selfNorm;
  private final CrossAttention sourceAttention;
  private final @Nullable TemplatePart templatePart;
  private final AddAndNorm contextNorm;
  private final Function<Tensor, Branch> feedForward;
  private final AddAndNorm feedForwardNorm;

  DecoderLayer(
      ParameterScope scope,
      @Nullable ParameterGroup templateGroup,
      Parts parts,
      int index,
      AttentionSites sites) {
    this.index = index;
    selfAttention = new SelfAttention(scope.child("attention"), parts, sites.decoder());
    selfNorm = new AddAndNorm(scope.child("attention_norm"), parts);
    sourceAttention = new CrossAttention(scope.child("source"), parts, index, sites.cross());
    templatePart =
        templateGroup == null
            ? null
            : new TemplatePart(
                new CrossAttention(
                    scope.within(templateGroup).child("template"), parts, index, sites.cross()),
                new TemplateGate(scope.within(templateGroup).child("gate"), parts.shape().width()));
    contextNorm = new AddAndNorm(scope.child("context_norm"), parts);
    feedForward = parts.feedForward(scope.child("ffn"));
    feedForwardNorm = new AddAndNorm(scope.child("ffn_norm"), parts);
  }

  Hidden apply(Hidden y, Decoding from) {
    return y.then(
        "decoder." + index,
        () -> {
          Hidden attended = selfNorm.apply(y, attendToSelf(y.input(), from));
          Hidden informed = contextNorm.apply(attended, attendToContext(attended.input(), from));
          return feedForwardNorm.apply(informed, feedForward.apply(informed.input()));
        });
  }

  private Branch attendToSelf(Tensor y, Decoding from) {
    return from.caches().isEmpty()
        ? selfAttention.apply(y, from.target(), true)
        : selfAttention.step(y, from.caches().get(index));
  }

  private Branch attendToContext(Tensor y, Decoding from) {
    if (templatePart == null || from.template() == null) {
      return sourceAttention.branch(y, from.target(), from.source());
    }
    Tensor fromSource = sourceAttention.apply(y, from.target(), from.source());
    Tensor fromTemplate = templatePart.attention().apply(y, from.target(), from.template());
    return new Branch(templatePart.gate().mix(fromSource, fromTemplate, from.gateObserver()));
  }
}
