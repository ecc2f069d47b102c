package trellis.server;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Translation;

/** What a reply says of a translation, beside its text. */
final class Notes {
  private Notes() {}

  /**
   * Of a text whose parts have these results: the reasons to review, the matches and the rivals.
   */
  static ObjectNode of(List<Translation> parts) {
    ObjectNode notes = instance.objectNode();
    ArrayNode reasons = notes.putArray("review");
    parts.stream()
        .flatMap(part -> part.review().reasons().stream())
        .distinct()
        .forEach(reason -> add(reason, reasons));
    for (String name : List.of(Match.DETAILS, Match.RIVALS)) {
      ArrayNode details = notes.putArray(name);
      for (Translation part : parts) {
        part.details()
            .getOrDefault(name, List.of())
            .forEach(detail -> details.addPOJO(detail.fields()));
      }
    }
    return notes;
  }

  private static void add(Review.Reason reason, ArrayNode reasons) {
    reasons
        .addObject()
        .put("reason", reason.kind().key())
        .put("detail", reason.detail())
        .put("message", reason.message());
  }
}
