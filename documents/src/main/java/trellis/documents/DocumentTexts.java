package trellis.documents;

import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.text.InputException;
import trellis.text.Segment;
import trellis.text.Span;

/** What the parts of one document share: its languages, its distinct segments and their answers. */
final class DocumentTexts {
  final Language source;
  final Language target;
  final int maxBytes;
  private final Map<Segment, Integer> numbers = new LinkedHashMap<>();
  private List<Translated> answers = List.of();

  DocumentTexts(String source, String target, int maxBytes) {
    this.maxBytes = maxBytes;
    this.source = new Language(source);
    this.target = new Language(target);
  }

  byte[] read(InputStream in, String name) throws IOException {
    byte[] bytes = in.readNBytes(maxBytes);
    if (in.read() >= 0) {
      throw tooLarge(name + ": is");
    }
    return bytes;
  }

  InputException tooLarge(String subject) {
    String limit = maxBytes % (1 << 20) == 0 ? (maxBytes >> 20) + " MiB" : maxBytes + " bytes";
    return new InputException(subject + " larger than the limit of " + limit);
  }

  /** Asks for a passage's translation, if it has a word to translate. */
  void add(Passage passage) {
    Segment segment = passage.segment();
    int end = 0;
    boolean hasWord = false;
    for (Span span : segment.protectedSpans()) {
      hasWord = hasWord || hasLetters(segment.text().substring(end, span.start()));
      end = span.end();
    }
    if (hasWord || hasLetters(segment.text().substring(end))) {
      int number = numbers.computeIfAbsent(segment, _ -> numbers.size());
      passage.answerWith(() -> answers.get(number));
    }
  }

  static boolean hasLetters(String text) {
    for (int at = 0; at < text.length(); at++) {
      if (Character.isLetter(text.codePointAt(at))) {
        return true;
      }
    }
    return false;
  }

  List<Segment> segments() {
    return List.copyOf(numbers.keySet());
  }

  void answer(List<Translated> translations) {
    if (translations.size() != numbers.size()) {
      throw new IllegalArgumentException(
          translations.size() + " translations for " + numbers.size() + " segments");
    }
    answers = translations;
  }
}
