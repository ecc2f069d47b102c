package trellis.smt;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.pipeline.translate.TranslationResult;
import trellis.smt.search.Step;

/**
 * A step of a derivation, as a detail of a result.
 *
 * @param edit whether the fluency pass put it in afterwards
 */
record RuleUse(Step step, boolean edit) implements TranslationResult.Detail {
  private static final String DERIVATION = "derivation";
  private static final String EDITS = "edits";

  static TranslationResult resultOf(SmtTranslator.Output output, boolean explain) {
    Map<String, List<TranslationResult.Detail>> details = new LinkedHashMap<>();
    if (explain) {
      details.put(DERIVATION, details(output.steps(), false));
      details.put(EDITS, details(output.edits(), true));
    }
    return new TranslationResult(output.text(), output.score(), null, null, details);
  }

  static SmtTranslator.Output outputOf(TranslationResult result) {
    return new SmtTranslator.Output(
        result.text(), result.score(), steps(result, DERIVATION), steps(result, EDITS));
  }

  private static List<TranslationResult.Detail> details(List<Step> steps, boolean edit) {
    return steps.stream().<TranslationResult.Detail>map(step -> new RuleUse(step, edit)).toList();
  }

  private static List<Step> steps(TranslationResult result, String list) {
    return result.details().getOrDefault(list, List.of()).stream()
        .map(detail -> ((RuleUse) detail).step)
        .toList();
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
