package trellis.pipeline.stretches;

import static trellis.pipeline.stretches.CharSet.DIGITS;
import static trellis.pipeline.stretches.CharSet.HEX;
import static trellis.pipeline.stretches.CharSet.LETTERS;
import static trellis.pipeline.stretches.CharSet.SMALL;
import static trellis.pipeline.stretches.CharSet.WORD;

import java.util.List;
import trellis.text.Lines;
import trellis.text.Scripts;

/** URLs, email and network addresses, paths and the names of files. */
final class AddressFields {
  private static final int LONGEST_NAME = 255;
  private static final CharSet SCHEME = LETTERS.plus(DIGITS).plus("+");
  private static final CharSet URL = WORD.plus("!#$%&()*+,-./:;=?@[]^{|}~");
  private static final List<String> AFTER_URL = List.of("%<", "%>", "&quot;", "&lt;", "&gt;");
  private static final CharSet MAILBOX = WORD.plus(".+-'");
  private static final CharSet LABEL = WORD.plus("-");
  private static final CharSet PATH = WORD.plus(".+~*-@/");
  private static final CharSet EXTENSION = SMALL.plus(DIGITS);

  private AddressFields() {}

  /** A URL or an email address, and the angle brackets around it if it has them. */
  static boolean address(Cursor c) {
    boolean bracketed = c.eat('<');
    return (c.optional(AddressFields::url) || email(c)) && (!bracketed || c.eat('>'));
  }

  private static boolean url(Cursor c) {
    int start = c.at;
    if (!c.eat("www.")
        && !c.eat("mailto:")
        && !(c.isAt(LETTERS) && c.eatRun(SCHEME, 2, 16) && c.eat("://"))) {
      return false;
    }
    int body = c.at;
    // After a slash, letters of any script go on with the address.
    boolean anyLetter = false;
    while (c.isAt(URL)
        || (anyLetter && Character.isLetter(c.peek()))
        || (c.peek() == '\'' && WORD.has(c.peek(1)))) {
      int end = c.at;
      if (c.isAtOneOf("%&") && c.eatAny(AFTER_URL)) {
        c.at = end;
        break;
      }
      anyLetter = c.peek() == '/' || (anyLetter && Scripts.isUnspaced(c.peek()));
      c.at++;
    }
    int end = c.at;
    // In Markdown, an address may be a link's text.
    int link = c.text.indexOf("](", body, end);
    c.at = link >= 0 && c.charAt(start - 1) == '[' ? link : end;
    c.backOverPunctuation(start);
    return c.at > body;
  }

  private static boolean email(Cursor c) {
    if (WORD.has(c.previous())
        || !c.eatRun(MAILBOX, 1, 64)
        || !c.eat('@')
        || !c.eatRun(LABEL, 1, 63)) {
      return false;
    }
    int labels = 1;
    while (labels < 9 && c.optional(d -> d.eat('.') && d.eatRun(LABEL, 1, 63))) {
      labels++;
    }
    return labels > 1;
  }

  /** Four numbers up to 255 between dots, and any port or mask. */
  static boolean ipv4(Cursor c) {
    for (int part = 0; part < 4; part++) {
      int start = c.at + (part > 0 ? 1 : 0);
      if ((part > 0 && !c.eat('.'))
          || !c.eatRun(DIGITS, 1, 3)
          || Integer.parseInt(c.text, start, c.at, 10) > 255
          || c.text.startsWith("00", start)) {
        return false;
      }
    }
    c.optional(d -> d.eatOneOf(":/") && d.eatRun(DIGITS, 1, 5));
    return true;
  }

  /** Hexadecimal groups between colons: an IPv6 address, or a network card's. */
  static boolean colonGroups(Cursor c) {
    if (WORD.has(c.previous()) || c.previous() == ':') {
      return false;
    }
    int groups = 0;
    boolean shortened = false;
    while (groups < 8 && c.eatRun(HEX, 1, 4)) {
      groups++;
      shortened |= c.isAt("::");
      if (!c.optional(d -> (d.eat("::") || d.eat(':')) && d.isAt(HEX))) {
        break;
      }
    }
    return (groups > 3 || (shortened && groups > 1)) && !c.isAt(WORD);
  }

  /** A path from the root, from the home or working folder, or from a variable. */
  static boolean path(Cursor c) {
    int start = c.at;
    char before = c.peek(-1);
    if (c.optional(AddressFields::variable)) {
      if (!c.isAtOneOf("/\\") || isEscape(c)) {
        return false;
      }
    } else {
      // "and/or", "%s/%s" and "Ein-/Ausgabe" are no paths.
      boolean afterEscape =
          c.at == c.floor && "\\%".indexOf(c.peek(-2)) >= 0 && "nt<".indexOf(before) >= 0;
      if (!afterEscape && (WORD.has(before) || ".%/\\-<)]}*".indexOf(before) >= 0)) {
        return false;
      }
      c.eatAny(List.of("~", "..", "."));
      if (c.peek() != '/') {
        return false;
      }
    }
    if (!WORD.has(c.peek(1)) && c.peek(1) != '.') {
      return false;
    }
    steps(c, c.peek() == '\\');
    c.backOverPunctuation(start);
    return c.at > start + 1;
  }

  private static boolean variable(Cursor c) {
    return c.peek() == '%'
        ? c.eat('%') && c.eatRun(CharSet.NAME, 3, LONGEST_NAME) && c.eat('%')
        : c.isAt("${")
            ? BraceFields.expression(c)
            : c.peek() == '$' && !DIGITS.has(c.peek(1)) && Names.dollarVariable(c);
  }

  /** A path from a drive or a server. */
  static boolean windowsPath(Cursor c) {
    int start = c.at;
    if (WORD.has(c.previous())) {
      return false;
    }
    boolean server = c.eat("\\\\");
    if (server
        ? !c.isAt(WORD) || isEscapeBefore(c)
        : !(c.eat(LETTERS) && c.eat(':') && c.peek() == '\\' && !isEscape(c))) {
      return false;
    }
    steps(c, /* backslashes= */ true);
    c.backOverPunctuation(start);
    return true;
  }

  private static boolean isEscapeBefore(Cursor c) {
    return c.peek(-3) == '\\';
  }

  /** Whether a backslash ends a line, as in {@code B:\nNext}, and starts no folder's name. */
  private static boolean isEscape(Cursor c) {
    return c.peek() == '\\' && "nrt".indexOf(c.peek(1)) >= 0 && !SMALL.has(c.peek(2));
  }

  private static void steps(Cursor c, boolean backslashes) {
    while (c.eat(PATH)
        || (backslashes && !isEscape(c) && c.eat('\\'))
        || c.optional(d -> d.eatOneOf("%$") && d.eat(CharSet.NAME))
        || (c.peek(-1) == '/' && c.optional(AddressFields::parameter))) {
      // The conditions read it.
    }
  }

  /** A route's <code>:id</code> or <code>{id}</code>. */
  private static boolean parameter(Cursor c) {
    return c.peek() == '{' ? BraceFields.field(c) : c.eat(':') && c.isAt(LETTERS);
  }

  /** A file or a host, and any folders around it. {@code columns/rows} has no such ending. */
  static boolean file(Cursor c) {
    int start = c.at;
    if (LABEL.has(c.previous()) || "./\\%".indexOf(c.previous()) >= 0) {
      return false;
    }
    if (c.isAtOneOf("*.")) {
      boolean apart =
          start == 0 || Lines.isWhitespace(c.peek(-1)) || "(\"'„“»«".indexOf(c.peek(-1)) >= 0;
      if (!(c.eat("*.") ? c.isAt(LETTERS) : apart && c.eat('.') && c.isAt(SMALL))) {
        return false;
      }
      steps(c, /* backslashes= */ false);
      c.backOverPunctuation(start);
      return true;
    }
    int end = start;
    for (int name = c.at;
        c.at - start < LONGEST_NAME && c.eatWhile(LABEL, LONGEST_NAME) > 0;
        name = c.at) {
      int length = c.at - name;
      boolean numeric = c.text.substring(name, c.at).chars().allMatch(Character::isDigit);
      if (c.eat('.')) {
        end = numeric ? end : Math.max(end, extensionEnd(c, length));
      } else if (!c.eat('/') && !("nrt".indexOf(c.peek(1)) < 0 && c.eat('\\'))) {
        break;
      }
    }
    c.at = end;
    if (end > start && c.peek() == '/') {
      steps(c, /* backslashes= */ false);
      c.backOverPunctuation(start);
    }
    return end > start;
  }

  /** 0 if none starts here. One letter counts only for C's files, since "e.g" is none. */
  private static int extensionEnd(Cursor c, int nameLength) {
    int start = c.at;
    int length = c.isAt(SMALL) ? c.eatWhile(EXTENSION, 4) : 0;
    boolean found =
        !Scripts.isSpacedWordPart(c.peek())
            && (length > 1 || (length == 1 && nameLength > 2 && "cho".indexOf(c.peek(-1)) >= 0));
    c.at = start;
    return found ? start + length : 0;
  }
}
