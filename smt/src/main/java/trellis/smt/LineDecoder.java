package trellis.smt;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import trellis.pipeline.translate.Translation;
import trellis.smt.search.Beam;
import trellis.smt.search.Decoded;
import trellis.smt.search.Fluency;
import trellis.smt.search.ForestDecoder;
import trellis.smt.search.Model;
import trellis.smt.search.PhraseDecoder;
import trellis.smt.search.Step;
import trellis.smt.search.TreeDecoder;
import trellis.smt.syntax.Forest;
import trellis.text.Tokenizer;

/** Takes the pieces of one line to finished text, under fixed weights. Threads may share one. */
final class LineDecoder {
  private final Model model;
  private final Tokenizer tokenizer;
  private final ForestDecoder decoder;
  private final @Nullable Fluency fluency;

  LineDecoder(SmtSettings settings, Model model, TunedWeights weights, Beam beam) {
    this.model = model;
    tokenizer = Tokenizer.of(settings.tokenized());
    double[] vector = weights.vector(model);
    decoder =
        settings.parses()
            ? new TreeDecoder(model, vector, beam)
            : new PhraseDecoder(model, vector, beam);
    Double margin = weights.fluencyMargin();
    fluency = margin == null ? null : new Fluency(decoder, margin);
  }

  /**
   * From 1 to {@code count} hypotheses, the best first, each with a translation of every piece.
   * They differ in the first piece only.
   */
  List<List<Decoded>> search(List<Forest> pieces, int count) {
    return search(pieces, count, List.of());
  }

  /** The same, where some unknown words must not change places. */
  List<List<Decoded>> search(List<Forest> pieces, int count, List<String> inOrder) {
    if (pieces.isEmpty()) {
      return List.of(List.of());
    }
    List<Decoded> rest =
        pieces.stream().skip(1).map(piece -> decoder.decode(piece, 1, inOrder).getFirst()).toList();
    var hypotheses = new ArrayList<List<Decoded>>();
    for (Decoded first : decoder.decode(pieces.getFirst(), count, inOrder)) {
      var parts = new ArrayList<>(List.of(first));
      parts.addAll(rest);
      hypotheses.add(parts);
    }
    return hypotheses;
  }

  double[] features(List<Decoded> parts) {
    var sum = new double[model.width()];
    for (Decoded part : parts) {
      double[] features = part.features();
      for (int k = 0; k < sum.length; k++) {
        sum[k] += features[k];
      }
    }
    return sum;
  }

  /** Edits a hypothesis for fluency, if that is on, and detokenises it. */
  Translation finish(List<Decoded> parts, boolean explain) {
    var words = new ArrayList<String>();
    var steps = new ArrayList<Step>();
    var edits = new ArrayList<Step>();
    double score = 0;
    int offset = 0;
    for (Decoded part : parts) {
      Fluency.Edited edited =
          fluency == null ? new Fluency.Edited(part.words(), List.of()) : fluency.improve(part);
      words.addAll(edited.words());
      score += part.score();
      if (explain) {
        shift(part.steps(), offset, steps);
        shift(edited.edits(), offset, edits);
      }
      offset += part.source().size();
    }
    return new Translation(
        tokenizer.detokenize(words),
        score,
        null,
        null,
        explain ? RuleUse.details(steps, edits) : Map.of());
  }

  private static void shift(List<Step> steps, int offset, List<Step> into) {
    steps.forEach(step -> into.add(step.shifted(offset)));
  }

  String text(List<Decoded> parts) {
    return finish(parts, /* explain= */ false).text();
  }
}
