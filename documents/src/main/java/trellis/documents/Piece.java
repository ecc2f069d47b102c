package trellis.documents;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A part of a paragraph: words to translate, or markup that is written back as it was. */
sealed interface Piece {
  /** Text as a reader sees it, with the format's escapes resolved. */
  record Text(String text) implements Piece {}

  /** What markup is to the sentence around it. */
  enum Kind {
    /** It reads as a word, as a variable or inline code does. */
    WORD,
    /** It is no word, as a bookmark or an image is not. */
    MARK,
    OPEN,
    CLOSE,
    /** Layout's white space. Inside a sentence it becomes one space. */
    SPACE,
    /** A forced line break, which a sentence may run across. */
    BREAK,
    /** No sentence runs across it. */
    BOUNDARY
  }

  /**
   * Markup.
   *
   * @param key equal in an opening code and its closing one
   * @param raw the markup as it is written, asked for once translations inside it are known
   * @param tag how to show it to a model or a memory, if it is a tag that they may know
   * @param escape how text is written between this opening code and its end, if that differs
   */
  record Code(
      Kind kind,
      String key,
      Supplier<String> raw,
      @Nullable String tag,
      @Nullable UnaryOperator<String> escape)
      implements Piece {
    Code(Kind kind, String key, Supplier<String> raw) {
      this(kind, key, raw, null, null);
    }

    Code shownAs(String other) {
      return new Code(kind, key, raw, other, escape);
    }

    Code escaping(UnaryOperator<String> other) {
      return new Code(kind, key, raw, tag, other);
    }
  }

  default boolean is(Kind kind) {
    return this instanceof Code code && code.kind() == kind;
  }

  /** Each piece's partner, or -1. Pairs nest, and none runs across a boundary. */
  static int[] partners(List<Piece> pieces) {
    int[] partners = new int[pieces.size()];
    Arrays.fill(partners, -1);
    Deque<Integer> open = new ArrayDeque<>();
    for (int i = 0; i < partners.length; i++) {
      if (!(pieces.get(i) instanceof Code code)) {
        continue;
      }
      if (code.kind() == Kind.OPEN) {
        open.push(i);
      } else if (code.kind() == Kind.CLOSE
          && !open.isEmpty()
          && ((Code) pieces.get(open.element())).key().equals(code.key())) {
        partners[i] = open.pop();
        partners[partners[i]] = i;
      } else if (code.kind() == Kind.CLOSE || code.kind() == Kind.BOUNDARY) {
        open.clear();
      }
    }
    return partners;
  }

  /** The pieces as a file holds them. */
  static String write(List<Piece> pieces, UnaryOperator<String> escape) {
    var out = new StringBuilder();
    Deque<UnaryOperator<String>> escapes = new ArrayDeque<>(List.of(escape));
    for (Piece piece : pieces) {
      switch (piece) {
        case Text(String text) -> out.append(escapes.element().apply(text));
        case Code code -> {
          out.append(code.raw().get());
          if (code.kind() == Kind.OPEN) {
            escapes.push(code.escape() == null ? escapes.element() : code.escape());
          } else if (code.kind() == Kind.CLOSE && escapes.size() > 1) {
            escapes.pop();
          }
        }
      }
    }
    return out.toString();
  }
}
