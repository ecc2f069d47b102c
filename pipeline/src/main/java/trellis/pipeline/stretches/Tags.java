package trellis.pipeline.stretches;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Tells markup from words in angle brackets, and pairs it. */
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

  private static final Pattern CLOSING = Pattern.compile("</([\\w:.-]{1,61})\\s*+>");

  private Tags() {}

  private static Set<String> names(String list) {
    return Set.of(list.split(" "));
  }

  /** The names that the text has a closing tag for. */
  public static Set<String> closedIn(String text) {
    return text.contains("</")
        ? CLOSING.matcher(text).results().map(tag -> tag.group(1)).collect(Collectors.toSet())
        : Set.of();
  }

  /** Whether something shaped like a tag is one. Comments and declarations have no name. */
  public static boolean isTag(String tag, @Nullable String name, Set<String> paired) {
    if (name == null || closes(tag) || tag.endsWith("/>") || paired.contains(name)) {
      return true;
    }
    String lower = name.toLowerCase(Locale.ROOT);
    boolean html =
        (BLOCKS.contains(lower) || INLINE.contains(lower))
            && (name.equals(lower) || name.equals(name.toUpperCase(Locale.ROOT)));
    return tag.contains("=\"") || (html && (tag.contains("=") || !tag.contains(" ")));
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

  /** Maps each tag that has a partner to it, both ways. */
  public static Map<Stretch, Stretch> partners(List<Stretch> stretches) {
    Map<Stretch, Stretch> partners = new HashMap<>();
    Map<String, Deque<Stretch>> open = new HashMap<>();
    for (Stretch tag : stretches) {
      if (tag.kind() == Stretch.Kind.TAG && !tag.text().endsWith("/>")) {
        Deque<Stretch> ofName = open.computeIfAbsent(name(tag.text()), _ -> new ArrayDeque<>());
        if (!closes(tag.text())) {
          ofName.push(tag);
        } else if (!ofName.isEmpty()) {
          partners.put(ofName.peek(), tag);
          partners.put(tag, ofName.pop());
        }
      }
    }
    return partners;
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
