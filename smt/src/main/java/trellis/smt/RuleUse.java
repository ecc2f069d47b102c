package trellis.smt;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.pipeline.translate.Translation;
import trellis.smt.search.Step;

/**
 * A step of a derivation, as a detail of a result.
 *
 * @param edit whether the fluency pass put it in afterwards
 */
record RuleUse(Step step, boolean edit) implements Translation.Detail {
  /** A derivation and its edits, as the details of a result. */
  static Map<String, List<Translation.Detail>> details(List<Step> steps, List<Step> edits) {
    Map<String, List<Translation.Detail>> details = new LinkedHashMap<>();
    details.put("derivation", uses(steps, false));
    details.put("edits", uses(edits, true));
    return details;
  }

  private static List<Translation.Detail> uses(List<Step> steps, boolean edit) {
    return steps.stream().<Translation.Detail>map(step -> new RuleUse(step, edit)).toList();
  }

  @Override
  public String line() {
    return edit ? "for fluency: " + step : step.toString();
  }

  @Override
  public Map<String, Object> fields() {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("depth", step.depth());
    fields.put("start", step.start());
    fields.put("end", step.end());
    fields.put("kind", step.kind().toString());
    fields.put("source", step.source());
    fields.put("target", step.target());
    fields.put("probability", (float) step.probability());
    fields.put("count", step.count());
    return fields;
  }
}
