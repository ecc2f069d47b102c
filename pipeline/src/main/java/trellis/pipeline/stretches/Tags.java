package trellis.pipeline.stretches;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Reads tags, tells them from words in angle brackets, and pairs them. */
public final class Tags {
  /** HTML's elements that no sentence runs across. */
  private static final Set<String> BLOCKS =
      names(
          "article aside blockquote body br caption dd div dl dt fieldset figcaption figure footer"
              + " h1 h2 h3 h4 h5 h6 head header hr html legend li main nav ol p pre section table"
              + " tbody td tfoot th thead title tr ul");

  private static final Set<String> INLINE =
      names(
          "a abbr address area audio b base bdi bdo big button canvas center cite code col colgroup"
              + " data datalist del details dfn dialog em embed font form i iframe img input ins"
              + " kbd label link map mark menu meta meter noscript object optgroup option output"
              + " picture progress q rp rt ruby s samp script select slot small source span strike"
              + " strong style sub summary sup svg template textarea time track tt u var video"
              + " wbr");

  /** HTML's elements that hold code. */
  private static final Set<String> UNTRANSLATED = names("code kbd pre samp script style");

  private static final int LONGEST_VALUE = 100_000;
  private static final CharSet NAME = CharSet.NAME.plus(":.-");
  private static final CharSet ATTRIBUTE = NAME.plus("@");
  private static final CharSet UNQUOTED = CharSet.WORD.plus("!#$%&()*+,-./:;=?@[]^{|}~");

  private Tags() {}

  private static Set<String> names(String list) {
    return Set.of(list.split(" "));
  }

  /** A tag, a comment or a declaration. */
  static boolean tag(Cursor c) {
    if (c.eat("<!--")) {
      return c.eatThrough("-->", LONGEST_VALUE);
    }
    if (c.eat("<?") || c.eat("<!")) {
      return c.isAt(CharSet.LETTERS) && c.eatThrough(">", 500);
    }
    return nameAndAttributes(c) && (c.eat('>') || c.eat("/>"));
  }

  private static boolean nameAndAttributes(Cursor c) {
    if (!(c.eat("</") || c.eat('<')) || c.isAtOneOf("_:.-") || !c.eatRun(NAME, 1, 61)) {
      return false;
    }
    for (int count = 0;
        count < 50 && c.eatWhile(CharSet.SPACES, 200) > 0 && c.optional(Tags::attribute); ) {
      count++;
    }
    return true;
  }

  private static boolean attribute(Cursor c) {
    boolean named = c.eatRun(ATTRIBUTE, 1, 100);
    c.optional(Tags::value);
    return named;
  }

  private static boolean value(Cursor c) {
    c.eatWhile(CharSet.SPACES, 8);
    if (!c.eat('=')) {
      return false;
    }
    c.eatWhile(CharSet.SPACES, 8);
    return c.eatOneOf("\"'")
        ? c.eatThrough(String.valueOf(c.peek(-1)), LONGEST_VALUE)
        : c.eatRun(UNQUOTED, 1, 1000);
  }

  /** The first or last line of a tag that runs over several. */
  static boolean fragment(Cursor c) {
    if (c.peek() == '<') {
      return nameAndAttributes(c)
          && c.at == c.text.length()
          && c.text.stripTrailing().endsWith("\"");
    }
    int start = c.at;
    while (c.at - start < 1000 && c.optional(Names::attribute)) {
      c.eatWhile(CharSet.SPACES, 8);
    }
    return c.at > start && (c.eat('>') || c.eat("/>"));
  }

  /** A whole element that holds code, or that says {@code translate="no"}. */
  static boolean untranslatedElement(Cursor c) {
    int start = c.at;
    if (c.isAt("</") || !nameAndAttributes(c) || !c.eat('>')) {
      return false;
    }
    String tag = c.text.substring(start, c.at);
    String name = tag.substring(1, 1 + name(tag).length());
    String bare = tag.replace("\"", "").replace("'", "");
    if (!UNTRANSLATED.contains(name(tag))
        && !bare.contains(" translate=no")
        && !bare.contains("notranslate")) {
      return false;
    }
    // Each inner element of the same name takes one closing tag.
    for (int inner = c.at, depth = 0;
        depth < 8 && c.eatThrough("</" + name + ">", 10_000);
        depth++) {
      inner = c.text.indexOf("<" + name, inner, c.at) + 1;
      if (inner == 0) {
        return true;
      }
    }
    return false;
  }

  /** The names that the text has a closing tag for. */
  public static Set<String> closedIn(String text) {
    int first = text.indexOf("</");
    if (first < 0) {
      return Set.of();
    }
    Set<String> names = new HashSet<>();
    var c = new Cursor(text);
    for (int at = first; at >= 0; at = text.indexOf("</", at + 2)) {
      c.at = at;
      if (tag(c)) {
        names.add(name(text.substring(at, c.at)));
      }
    }
    return names;
  }

  /** Whether something shaped like a tag is one. */
  static boolean isTag(String tag, Set<String> paired) {
    return "/!?".indexOf(tag.charAt(1)) >= 0
        || tag.endsWith("/>")
        || paired.contains(name(tag))
        || tag.contains("=\"")
        || (isHtml(tag) && (tag.contains("=") || !tag.contains(" ")));
  }

  /** Whether HTML has such an element, and the tag spells it in one case. */
  public static boolean isHtml(String tag) {
    String name = name(tag);
    int start = closes(tag) ? 2 : 1;
    return (BLOCKS.contains(name) || INLINE.contains(name))
        && (tag.startsWith(name, start) || tag.startsWith(name.toUpperCase(Locale.ROOT), start));
  }

  public static boolean closes(String tag) {
    return tag.startsWith("</");
  }

  public static boolean isBlock(String tag) {
    return BLOCKS.contains(name(tag));
  }

  private static String name(String tag) {
    int start = closes(tag) ? 2 : 1;
    int end = start;
    while (tag.charAt(end) > ' ' && tag.charAt(end) != '/' && tag.charAt(end) != '>') {
      end++;
    }
    return tag.substring(start, end).toLowerCase(Locale.ROOT);
  }

  /** Gives each tag in a list the partner of its name, unless it has one. */
  static void pair(List<Stretch> stretches) {
    Map<String, Deque<Integer>> open = new HashMap<>();
    for (int i = 0; i < stretches.size(); i++) {
      Stretch tag = stretches.get(i);
      if (tag.kind() == Stretch.Kind.TAG && tag.partner() < 0 && !tag.text().endsWith("/>")) {
        Deque<Integer> ofName = open.computeIfAbsent(name(tag.text()), _ -> new ArrayDeque<>());
        if (!closes(tag.text())) {
          ofName.push(i);
        } else if (!ofName.isEmpty()) {
          int opener = ofName.pop();
          stretches.set(i, tag.pairedWith(stretches.get(opener).start()));
          stretches.set(opener, stretches.get(opener).pairedWith(tag.start()));
        }
      }
    }
  }

  /**
   * Equal for two lists of the same tags when each tag is inside the same others. Whole elements
   * may change places, unless some tag lacks its partner.
   */
  public static List<String> nesting(List<Stretch> stretches) {
    List<Stretch> tags = stretches.stream().filter(s -> s.kind() == Stretch.Kind.TAG).toList();
    List<String> paths = new ArrayList<>();
    Deque<String> open = new ArrayDeque<>();
    for (Stretch stretch : tags) {
      String tag = stretch.text();
      if (closes(tag) && (open.isEmpty() || !name(open.pop()).equals(name(tag)))) {
        return tags.stream().map(Stretch::text).toList();
      }
      paths.add(open + tag);
      if (!closes(tag) && !tag.endsWith("/>")) {
        open.push(tag);
      }
    }
    return (open.isEmpty() ? paths.stream().sorted() : tags.stream().map(Stretch::text)).toList();
  }
}
