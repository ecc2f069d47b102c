package trellis.documents;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.documents.Piece.Code;
import trellis.documents.Piece.Kind;
import trellis.documents.Piece.Text;
import trellis.text.Segment;
import trellis.text.Span;
import trellis.text.Span.Role;

/**
 * Pieces that are translated as one. Its segment shows each code as a tag: HTML's own, or a made-up
 * one such as {@code <g1>} and {@code </g1>} for a pair, or {@code <x2/>}.
 */
final class Passage {
  private final Segment segment;

  /** One for each of the segment's spans. */
  private final List<Code> codes;

  private Supplier<Translated> answer;

  Passage(List<Piece> pieces, @Nullable String context) {
    int[] partners = Piece.partners(pieces);
    Set<String> literal = tagsInText(pieces);
    String[] tags = new String[pieces.size()];
    var text = new StringBuilder();
    List<Span> spans = new ArrayList<>();
    List<Code> shown = new ArrayList<>();
    int number = 0;
    for (int i = 0; i < pieces.size(); i++) {
      if (!(pieces.get(i) instanceof Code code) || code.kind() == Kind.SPACE) {
        text.append(words(pieces.get(i)));
        continue;
      }
      int partner = partners[i];
      Role role = role(code, partner >= 0);
      if (role == Role.OPEN) {
        tags[i] = ownTag(code, literal);
        tags[partner] = ownTag((Code) pieces.get(partner), literal);
        if (tags[i].isEmpty() || tags[partner].isEmpty()) {
          number = nextFree(number, literal);
          tags[i] = "<g" + number + ">";
          tags[partner] = "</g" + number + ">";
        }
      } else if (role != Role.CLOSE) {
        number = nextFree(number, literal);
        tags[i] = "<x" + number + "/>";
      }
      spans.add(new Span(text.length(), text.length() + tags[i].length(), role));
      shown.add(code);
      text.append(tags[i]);
    }
    codes = List.copyOf(shown);
    segment = new Segment(text.toString(), spans, context);
    answer = () -> new Translated(segment.text(), true, List.of());
  }

  static String words(Piece piece) {
    return piece instanceof Text(String text) ? text : piece.is(Kind.SPACE) ? " " : "";
  }

  private static Role role(Code code, boolean paired) {
    if (paired) {
      return code.kind() == Kind.OPEN ? Role.OPEN : Role.CLOSE;
    }
    return code.kind() == Kind.WORD ? Role.WORD : Role.MARK;
  }

  /** Text about markup may hold {@code <b>}, and then no code may be shown as that. */
  private static Set<String> tagsInText(List<Piece> pieces) {
    String text = pieces.stream().map(Passage::words).collect(Collectors.joining());
    return text.indexOf('<') < 0
        ? Set.of()
        : InlineTags.TAG
            .matcher(text)
            .results()
            .map(MatchResult::group)
            .collect(Collectors.toSet());
  }

  private static String ownTag(Code code, Set<String> literal) {
    String tag = code.tag();
    return tag != null
            && InlineTags.TAG.matcher(tag).matches()
            && !tag.matches("</?[gx]\\d.*")
            && !literal.contains(tag)
        ? tag
        : "";
  }

  private static int nextFree(int last, Set<String> literal) {
    int number = last + 1;
    while (!literal.isEmpty()
        && (literal.contains("<g" + number + ">")
            || literal.contains("</g" + number + ">")
            || literal.contains("<x" + number + "/>"))) {
      number++;
    }
    return number;
  }

  Segment segment() {
    return segment;
  }

  /** Until this is called, the passage is its own translation. */
  void answerWith(Supplier<Translated> other) {
    answer = other;
  }

  Translated answer() {
    return answer.get();
  }

  boolean changed() {
    return !answer().text().equals(segment.text());
  }

  List<Piece> translation() {
    String text = InlineTags.mend(segment, answer().text());
    List<Piece> pieces = new ArrayList<>();
    int end = 0;
    for (InlineTags.Found tag : InlineTags.find(segment, text).orElseThrow()) {
      if (tag.start() > end) {
        pieces.add(new Text(text.substring(end, tag.start())));
      }
      pieces.add(codes.get(tag.span()));
      end = tag.end();
    }
    if (end < text.length()) {
      pieces.add(new Text(text.substring(end)));
    }
    return pieces;
  }

  /** A stored translation with this passage's tags, unless it has a code that the passage lacks. */
  Optional<String> show(List<Piece> target) {
    Map<String, String> tags = new HashMap<>();
    for (int i = 0; i < codes.size(); i++) {
      Code code = codes.get(i);
      tags.put(code.kind() + code.key(), InlineTags.text(segment, segment.protectedSpans().get(i)));
    }
    var text = new StringBuilder();
    for (Piece piece : target) {
      String shown = piece instanceof Code code ? tags.get(code.kind() + code.key()) : words(piece);
      if (shown == null) {
        return Optional.empty();
      }
      text.append(shown);
    }
    return Optional.of(text.toString());
  }
}
