package trellis.pipeline.translate;

import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import trellis.parsing.TreeReader;
import trellis.text.InputException;
import trellis.text.Lines;
import trellis.text.Segment;

/**
 * One line to translate, with whatever the user brings for it.
 *
 * @param template such as {@code if NP VP , we will VP .}; blank to have one predicted
 * @param prefix the words that the translation must start with; may be blank
 * @param tree the source's parse, or null to have it parsed
 * @param translation the only output, to be scored, or null to search
 * @param seed tells the samples of equal lines apart
 * @param nbest the most results, or 0 for as many as the model was opened for
 * @param batch the requests that it was submitted with
 */
public record Sentence(
    Segment segment,
    String template,
    String prefix,
    TreeReader.@Nullable Entry tree,
    @Nullable String translation,
    Guidance guidance,
    long seed,
    int nbest,
    RequestBatch batch) {
  /** What a request may bring beside its source. */
  public enum Part {
    TEMPLATE,
    PREFIX,
    TREE,
    TRANSLATION
  }

  public static Sentence of(String source) {
    return of(Segment.of(source));
  }

  public static Sentence of(Segment segment) {
    return new Sentence(segment, "", "", null, null, Guidance.NONE, 0, 0, RequestBatch.NONE);
  }

  /** The text to translate. */
  public String source() {
    return segment.text();
  }

  public Sentence withSource(String other) {
    return withSegment(segment.withText(other));
  }

  public Sentence withSegment(Segment other) {
    return new Sentence(other, template, prefix, tree, translation, guidance, seed, nbest, batch);
  }

  public Sentence withTemplate(String other) {
    return new Sentence(segment, other, prefix, tree, translation, guidance, seed, nbest, batch);
  }

  public Sentence withPrefix(String other) {
    return new Sentence(segment, template, other, tree, translation, guidance, seed, nbest, batch);
  }

  public Sentence withTree(TreeReader.@Nullable Entry other) {
    return new Sentence(
        segment, template, prefix, other, translation, guidance, seed, nbest, batch);
  }

  public Sentence withTranslation(@Nullable String other) {
    return new Sentence(segment, template, prefix, tree, other, guidance, seed, nbest, batch);
  }

  public Sentence withGuidance(Guidance other) {
    return new Sentence(segment, template, prefix, tree, translation, other, seed, nbest, batch);
  }

  public Sentence withSeed(long other) {
    return new Sentence(
        segment, template, prefix, tree, translation, guidance, other, nbest, batch);
  }

  public Sentence withNbest(int other) {
    return new Sentence(segment, template, prefix, tree, translation, guidance, seed, other, batch);
  }

  public Sentence withBatch(RequestBatch other) {
    return new Sentence(segment, template, prefix, tree, translation, guidance, seed, nbest, other);
  }

  /** The parts that it brings. */
  public Set<Part> parts() {
    Set<Part> parts = EnumSet.noneOf(Part.class);
    for (Part part : Part.values()) {
      boolean brought =
          switch (part) {
            case TEMPLATE -> !Lines.isBlank(template);
            case PREFIX -> !Lines.isBlank(prefix);
            case TREE -> tree != null;
            case TRANSLATION -> translation != null;
          };
      if (brought) {
        parts.add(part);
      }
    }
    return parts;
  }

  /** Refuses a part that a model would ignore. */
  public void requireOnly(Set<Part> taken) {
    for (Part part : parts()) {
      if (!taken.contains(part)) {
        throw new InputException(
            switch (part) {
              case TEMPLATE ->
                  "this run takes no templates: it was not trained with --system st-nmt";
              case TREE -> "this run takes no trees: it was not trained with --system tat";
              case PREFIX -> "only a neural run takes a prefix";
              case TRANSLATION -> "only a neural run scores a given translation";
            });
      }
    }
  }
}
