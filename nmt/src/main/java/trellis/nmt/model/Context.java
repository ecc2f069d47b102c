package trellis.nmt.model;

import org.jspecify.annotations.Nullable;
import trellis.engine.ParameterGroup;
import trellis.engine.ParameterScope;
import trellis.engine.Tensor;
import trellis.engine.layers.Branch;
import trellis.kernels.Attention;

/** One decoder layer's attention to the source, and perhaps to the template. */
final class Context {
  /** How a decoder's layers attend to its encoders. */
  record Wiring(Attention kernels, @Nullable ParameterGroup templateGroup) {}

  private record TemplatePart(CrossAttention attention, TemplateGate gate) {}

  private final CrossAttention source;
  private final @Nullable TemplatePart template;
  private final AddAndNorm norm;

  Context(ParameterScope scope, Parts parts, Wiring wiring, int layer) {
    source = new CrossAttention(scope.child("source"), parts, layer, wiring.kernels());
    ParameterGroup group = wiring.templateGroup();
    template =
        group == null
            ? null
            : new TemplatePart(
                new CrossAttention(
                    scope.within(group).child("template"), parts, layer, wiring.kernels()),
                new TemplateGate(scope.within(group).child("gate"), parts.width()));
    norm = new AddAndNorm(scope.child("context_norm"), parts);
  }

  Hidden apply(Hidden y, Decoding from) {
    return norm.apply(y, attend(y.input(), from));
  }

  private Branch attend(Tensor y, Decoding from) {
    if (template == null || from.template() == null) {
      return source.branch(y, from.target(), from.requireSource());
    }
    Tensor fromSource = source.apply(y, from.target(), from.requireSource());
    Tensor fromTemplate = template.attention().apply(y, from.target(), from.template());
    return new Branch(template.gate().mix(fromSource, fromTemplate, from.gateObserver()));
  }
}
