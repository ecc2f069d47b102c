package trellis.pipeline.stretches;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A place in a text, which a grammar moves past what it reads. A grammar that fails may leave it
 * anywhere. Every method that can read far takes a bound, so that scanning takes linear time.
 */
final class Cursor {
  /** What stands beyond either end. */
  static final char END = '\0';

  final String text;
  int at;

  /** Nothing from here on is read. */
  int limit;

  /** Where the last stretch ended. What lies before is no part of the next word. */
  int floor;

  /** For each closing mark, how far a search for it has come in vain. */
  private @Nullable Map<String, Integer> searched;

  Cursor(String text) {
    this.text = text;
    limit = text.length();
  }

  char peek() {
    return peek(0);
  }

  char peek(int offset) {
    return charAt(at + offset);
  }

  char charAt(int place) {
    return place >= 0 && place < limit ? text.charAt(place) : END;
  }

  /** The character before, unless it belongs to a stretch. */
  char previous() {
    return at == floor ? END : peek(-1);
  }

  boolean isAt(CharSet set) {
    return set.has(peek());
  }

  boolean isAt(String literal) {
    return at + literal.length() <= limit && text.startsWith(literal, at);
  }

  boolean isAtOneOf(String characters) {
    return characters.indexOf(peek()) >= 0;
  }

  boolean eat(char c) {
    return advanceIf(peek() == c, 1);
  }

  boolean eat(String literal) {
    return advanceIf(isAt(literal), literal.length());
  }

  boolean eat(CharSet set) {
    return advanceIf(isAt(set), 1);
  }

  boolean eatOneOf(String characters) {
    return advanceIf(isAtOneOf(characters), 1);
  }

  /** Reads the first of some literals that stands here. */
  boolean eatAny(List<String> literals) {
    for (String literal : literals) {
      if (eat(literal)) {
        return true;
      }
    }
    return false;
  }

  private boolean advanceIf(boolean found, int length) {
    at += found ? length : 0;
    return found;
  }

  /** Reads up to {@code most} characters of a set, and says how many. */
  int eatWhile(CharSet set, int most) {
    int start = at;
    while (at - start < most && isAt(set)) {
      at++;
    }
    return at - start;
  }

  /** Reads a whole run of a set, which must have from {@code least} to {@code most} characters. */
  boolean eatRun(CharSet set, int least, int most) {
    return eatWhile(set, most) >= least && !isAt(set);
  }

  /** Reads a part that may be absent, and stays in place if it is. */
  boolean optional(Predicate<Cursor> part) {
    int start = at;
    boolean found = part.test(this);
    at = found ? at : start;
    return found;
  }

  /** Where a mark next starts, within so many characters; or -1. */
  int find(String mark, int most) {
    searched = searched == null ? new HashMap<>() : searched;
    int end = Math.min(limit, at + most);
    int from = Math.clamp(searched.getOrDefault(mark, 0), at, end);
    int found = text.indexOf(mark, from, end);
    if (found < 0) {
      searched.merge(mark, end - mark.length(), Math::max);
    }
    return found;
  }

  /** Reads up to the next such mark, and the mark. */
  boolean eatThrough(String mark, int most) {
    int found = find(mark, most);
    return advanceIf(found >= 0, found + mark.length() - at);
  }

  /** Gives the sentence back its punctuation, and the brackets that were not opened since. */
  void backOverPunctuation(int start) {
    int unopened = 0;
    for (int place = start; place < at; place++) {
      char c = text.charAt(place);
      unopened += ")]}".indexOf(c) >= 0 ? 1 : "([{".indexOf(c) >= 0 ? -1 : 0;
    }
    while (at > start + 1
        && (")]}".indexOf(peek(-1)) >= 0 ? unopened-- > 0 : ".,;:!?-*".indexOf(peek(-1)) >= 0)) {
      at--;
    }
  }
}
