package trellis.pipeline.realtext;

import static java.util.stream.Collectors.joining;

import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.memory.Memories.Candidate;
import trellis.pipeline.memory.Memories.Place;
import trellis.pipeline.stretches.Stretch;
import trellis.pipeline.stretches.Stretch.Kind;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.Review;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.pipeline.translate.Translation.Detail;
import trellis.text.PairFile.Pair;
import trellis.text.Segment;

/**
 * Finds the stored translation that can be a request's output as it stands. A user's pair must keep
 * its placeholders, its numbers and the glossary's terms. A corpus may be noisy, so its pair must
 * keep every guarantee. One that is refused can still guide a model, as a near match does.
 */
record StoredTranslations(Memories memories, Treatment treatment, Glossary glossary) {
  private static final int RIVALS_SHOWN = 10;
  private static final Pattern LINE_BREAK = Pattern.compile("[ \\t]*+[\\r\\n]\\s*+");

  /** Another translation of the same source. */
  private record Rival(Pair pair) implements Detail {
    @Override
    public String line() {
      return "";
    }

    @Override
    public Map<String, Object> fields() {
      Map<String, Object> fields = new LinkedHashMap<>();
      fields.put("target", pair.target());
      fields.put("context", pair.contexts().isEmpty() ? "" : pair.contexts().getFirst());
      fields.put("locale", pair.locale());
      fields.put("changed", pair.changed());
      fields.values().removeIf(""::equals);
      return fields;
    }
  }

  Optional<Translation> find(Sentence request) {
    if (!request.parts().isEmpty()) {
      return Optional.empty();
    }
    Segment segment = request.segment();
    String line = segment.text();
    List<Candidate> all = memories.exact(line, segment.context());
    if (all.isEmpty() && !treatment.plain && !Invisible.strip(line).equals(line)) {
      all = memories.exact(Invisible.strip(line), segment.context());
    }
    Set<String> seen = new HashSet<>();
    List<Candidate> usable =
        all.stream()
            .filter(one -> hasLayoutOf(line.strip(), one.pair().source()))
            .filter(one -> seen.add(laidOutLike(line, one.pair().target())))
            .filter(one -> isFit(one, segment))
            .limit(1 + RIVALS_SHOWN)
            .toList();
    return usable.isEmpty() ? Optional.empty() : Optional.of(result(line, usable));
  }

  /** The line breaks and tabs of a request must come back, so the stored source must have them. */
  private static boolean hasLayoutOf(String line, String stored) {
    return "\n\t".chars().allMatch(c -> count(line, c) == 0 || count(line, c) == count(stored, c));
  }

  private static long count(String text, int character) {
    return text.chars().filter(c -> c == character).count();
  }

  /** An output has a line break or a tab only if its source has: they part lines and fields. */
  private static String laidOutLike(String line, String target) {
    String text = line.strip().contains("\n") ? target : LINE_BREAK.matcher(target).replaceAll(" ");
    return line.contains("\t") ? text : text.replace('\t', ' ');
  }

  private boolean isFit(Candidate candidate, Segment segment) {
    String source = candidate.pair().source();
    String target = candidate.pair().target();
    List<Stretch> others = treatment.scan(Segment.of(source));
    boolean hasTerms =
        glossary.with(segment.terms()).addTerms(source, others, /* overAny= */ false).stream()
            .filter(stretch -> stretch.kind() == Kind.TERM)
            .allMatch(term -> Glossary.hasWords(target, term.output()));
    boolean hasSpans =
        segment.protectedSpans().stream()
            .allMatch(span -> target.contains(segment.text().substring(span.start(), span.end())));
    if (!hasTerms || !hasSpans) {
      return false;
    }
    return candidate.trusted()
        ? treatment.keepsFields(source, target)
        : treatment.keepsAll(source, target);
  }

  private Translation result(String line, List<Candidate> usable) {
    Candidate best = usable.getFirst();
    List<Candidate> rivals = usable.subList(1, usable.size());
    Map<String, List<Detail>> details = new LinkedHashMap<>();
    details.put(Match.DETAILS, List.of(best.match(1)));
    if (!rivals.isEmpty()) {
      details.put(Match.RIVALS, rivals.stream().<Detail>map(one -> new Rival(one.pair())).toList());
    }
    String text = spacedLike(line, laidOutLike(line, best.pair().target()));
    var result = new Translation(text, 0, 0.0, null, details);
    // The user has settled the matter if the request's context or the order of files decides it.
    String undecided =
        rivals.stream()
            .filter(one -> one.memory() <= best.memory())
            .filter(one -> best.place() != Place.SAME || one.place() == Place.SAME)
            .map(one -> '"' + one.pair().target() + '"')
            .collect(joining(", "));
    return undecided.isEmpty() ? result : result.flagged(Review.Kind.RIVAL_MATCHES, undecided);
  }

  private String spacedLike(String line, String text) {
    return treatment.plain
        ? text
        : line.substring(0, line.length() - line.stripLeading().length())
            + text
            + line.substring(line.stripTrailing().length());
  }
}
