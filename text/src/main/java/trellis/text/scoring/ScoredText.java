package trellis.text.scoring;

import java.util.List;
import trellis.text.Lines;

/** What the metrics share: how text is brought to one form, and how a signature says so. */
final class ScoredText {
  private ScoredText() {}

  static String canonical(String line, boolean lowercase) {
    String text = Lines.normalize(line);
    return lowercase ? Lowercase.of(text) : text;
  }

  static String signature(int referenceCount, boolean lowercase, String settings) {
    return String.join(
        "|", "nrefs:" + referenceCount, lowercase ? "case:lc" : "case:mixed", settings, "norm:nfc");
  }

  static void requireReference(List<String> references) {
    if (references.isEmpty()) {
      throw new IllegalArgumentException("a sentence needs at least one reference");
    }
  }
}
