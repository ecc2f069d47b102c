package trellis.pipeline.realtext;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import trellis.text.Lazy;

/**
 * LanguageTool's SRX rules for one language, which know its abbreviations and ordinals. At a place,
 * the first rule whose two patterns meet there says whether a sentence ends.
 */
final class SrxRules {
  private static final String RESOURCE = "/org/languagetool/resource/segment.srx";

  /** These sets apply to every language, or know no abbreviation. */
  private static final List<String> GENERAL = List.of("GeneralImportant", "Default");

  private static final List<String> BARE = List.of("Generic", "Ideographic");

  /** How far back a rule may look. */
  private static final int CONTEXT = 40;

  private record Rule(boolean breaks, Lazy<Pattern> before, Lazy<Pattern> after) {
    Rule(boolean breaks, String before, String after) {
      this(breaks, compile("(?:" + before + ")\\z"), compile(after));
    }

    private static Lazy<Pattern> compile(String regex) {
      return new Lazy<>(() -> Pattern.compile(regex, Pattern.UNICODE_CHARACTER_CLASS));
    }
  }

  private final List<Rule> rules = new ArrayList<>();
  private final boolean borrowed;

  /** A language with no rules of its own borrows English's, for its initials and Latin titles. */
  SrxRules(String language) {
    Map<String, List<Rule>> sets = new HashMap<>();
    List<String> names = new ArrayList<>();
    try (InputStream in = SrxRules.class.getResourceAsStream(RESOURCE)) {
      read(Objects.requireNonNull(in, RESOURCE), language, sets, names);
    } catch (IOException | XMLStreamException e) {
      throw new IllegalStateException("cannot read " + RESOURCE, e);
    }
    names.removeAll(BARE);
    borrowed = GENERAL.containsAll(names);
    if (borrowed) {
      names.add(1, "English");
    }
    names.forEach(name -> rules.addAll(sets.getOrDefault(name, List.of())));
  }

  private static void read(
      InputStream in, String language, Map<String, List<Rule>> sets, List<String> names)
      throws XMLStreamException {
    XMLStreamReader xml = XMLInputFactory.newDefaultFactory().createXMLStreamReader(in);
    List<Rule> set = new ArrayList<>();
    boolean breaks = true;
    String before = "";
    while (xml.hasNext()) {
      if (xml.next() != XMLStreamReader.START_ELEMENT) {
        continue;
      }
      switch (xml.getLocalName()) {
        case "languagerule" -> {
          set = new ArrayList<>();
          sets.put(xml.getAttributeValue(null, "languagerulename"), set);
        }
        case "rule" -> {
          breaks = !"no".equals(xml.getAttributeValue(null, "break"));
          before = "";
        }
        case "beforebreak" -> before = xml.getElementText();
        case "afterbreak" -> set.add(new Rule(breaks, before, xml.getElementText()));
        case "languagemap" -> {
          if (language.matches(xml.getAttributeValue(null, "languagepattern"))) {
            names.add(xml.getAttributeValue(null, "languagerulename"));
          }
        }
        default -> {}
      }
    }
  }

  /**
   * Whether a sentence ends at a mark that is followed by spaces from {@code end} to {@code next}.
   */
  boolean endsSentence(String text, int end, int next) {
    // Rules that are not the language's own miss its abbreviations, and small letters show them.
    if (borrowed && Character.isLowerCase(text.codePointAt(next))) {
      return false;
    }
    return breaksAt(text, end + 1)
        || breaksAt(text, end)
        || (next > end + 1 && breaksAt(text, next));
  }

  private boolean breaksAt(String text, int at) {
    for (Rule rule : rules) {
      if (rule.after()
              .get()
              .matcher(text)
              .region(at, Math.min(text.length(), at + CONTEXT))
              .useTransparentBounds(true)
              .useAnchoringBounds(false)
              .lookingAt()
          && rule.before().get().matcher(context(text, at)).find()) {
        return rule.breaks();
      }
    }
    return false;
  }

  private static String context(String text, int at) {
    return text.substring(Math.max(0, at - CONTEXT), at);
  }
}
