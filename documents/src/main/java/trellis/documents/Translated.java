package trellis.documents;

import java.util.List;

/**
 * The translation of one of a document's segments.
 *
 * @param approved whether it needs no review, as a memory's exact match does not
 * @param notes what a reviewer should check, for the formats that have a place for it
 */
public record Translated(String text, boolean approved, List<String> notes) {
  /** A translation that nobody has approved. */
  public static Translated of(String text) {
    return new Translated(text, false, List.of());
  }
}
