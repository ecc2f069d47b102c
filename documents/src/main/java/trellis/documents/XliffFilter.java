package trellis.documents;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import trellis.documents.Xml.Element;

/** XLIFF 1.2 and 2. Segments with no target get one, with a state and the reviewer's notes. */
final class XliffFilter {
  private static final Set<String> UNITS = Set.of("trans-unit", "unit");
  private static final Set<String> TO_DO = Set.of("new", "needs-translation", "initial");

  /** A source with its target, if it has one. The state is of whichever element holds it. */
  private record Pair(Element source, @Nullable Element target, String state) {}

  private final Rewrite file;

  private XliffFilter(Rewrite file) {
    this.file = file;
  }

  static void read(Rewrite file) {
    var xliff = new XliffFilter(file);
    xliff.walk(
        element -> {
          if (element.name.equals("file") && element.attribute("source-language") != null) {
            xliff.nameTarget(element, "target-language");
          } else if (element.parent == null && element.attribute("srcLang") != null) {
            xliff.nameTarget(element, "trgLang");
          } else if (UNITS.contains(element.name) && !"yes".equals(element.attribute("approved"))) {
            xliff.translate(element);
          }
        });
  }

  static void pairs(Rewrite file, Consumer<Bilingual.Entry> action) {
    var xliff = new XliffFilter(file);
    xliff.walk(
        unit -> {
          for (Pair pair : UNITS.contains(unit.name) ? xliff.pairs(unit) : List.<Pair>of()) {
            boolean unfinished = TO_DO.contains(pair.state()) || pair.state().startsWith("needs-");
            if (pair.target() != null && !unfinished && !"no".equals(unit.attribute("approved"))) {
              var source = new Passage(XliffInline.of(file, pair.source()), null);
              String text = source.segment().text();
              source
                  .show(XliffInline.of(file, pair.target()))
                  .filter(target -> !target.isBlank() && !text.isBlank())
                  .map(t -> new Bilingual.Entry(text, t, context(unit), locale(unit), unit.line))
                  .ifPresent(action);
            }
          }
        });
  }

  private void walk(Consumer<Element> action) {
    Xml.walk(
        file,
        UNITS,
        element -> {
          if (element.parent == null && !element.name.equals("xliff")) {
            throw file.fault(
                element.start, "this is not XLIFF: its root is <" + element.name + ">");
          }
          if (element.name.equals("file")) {
            file.requireLanguage(element.start, "target", file.job.target, locale(element));
            for (String key : List.of("source-language", "srcLang")) {
              file.requireLanguage(
                  element.start, "source", file.job.source, element.inherited(key));
            }
          }
          action.accept(element);
        });
  }

  private static @Nullable String locale(Element element) {
    String old = element.inherited("target-language");
    return old != null ? old : element.inherited("trgLang");
  }

  private static @Nullable String context(Element unit) {
    return unit.attribute(unit.name.equals("unit") ? "name" : "resname");
  }

  private void nameTarget(Element element, String key) {
    if (element.attribute(key, "").isEmpty()) {
      element.setAttribute(key, file.job.target::tag);
    }
  }

  /** In 1.2, a unit that a tool has cut into sentences marks them in its source and target. */
  private List<Pair> pairs(Element unit) {
    if (unit.name.equals("unit")) {
      return unit.elements("segment").stream()
          .map(part -> new Pair(source(part), part.child("target"), part.attribute("state", "")))
          .toList();
    }
    Element target = unit.child("target");
    String state = target == null ? "" : target.attribute("state", "");
    List<Element> sentences = sentences(unit.child("seg-source"));
    Map<String, Element> targets = new HashMap<>();
    sentences(target).forEach(mark -> targets.put(mark.attribute("mid", ""), mark));
    return sentences.isEmpty() || (targets.isEmpty() && !isBlank(target))
        ? List.of(new Pair(source(unit), target, state))
        : sentences.stream()
            .map(mark -> new Pair(mark, targets.get(mark.attribute("mid", "")), state))
            .toList();
  }

  private Element source(Element parent) {
    Element source = parent.child("source");
    if (source == null) {
      throw file.fault(parent.start, "a <" + parent.name + "> has no <source>");
    }
    return source;
  }

  private static List<Element> sentences(@Nullable Element parent) {
    return (parent == null ? List.<Element>of() : parent.elements())
        .stream()
            .flatMap(
                child ->
                    ("seg".equals(child.attribute("mtype")) ? List.of(child) : sentences(child))
                        .stream())
            .toList();
  }

  private static boolean isBlank(@Nullable Element target) {
    return target == null
        || target.children.stream()
            .allMatch(n -> n instanceof Xml.Characters c && c.text().isBlank());
  }

  /**
   * Tools copy the source into a target that is still to do. Other text there is someone's work.
   */
  private boolean isToDo(Pair pair) {
    Element target = pair.target();
    return target == null
        || isBlank(target)
        || (TO_DO.contains(pair.state()) && content(target).equals(content(pair.source())));
  }

  private String content(Element element) {
    return file.text.substring(element.contentStart, element.contentEnd);
  }

  private void translate(Element unit) {
    if ("no".equals(unit.inherited("translate"))) {
      return;
    }
    List<Passage> passages = new ArrayList<>();
    Element target = unit.child("target");
    Element sentences = unit.child("seg-source");
    boolean copiesSentences = isBlank(target) && !sentences(sentences).isEmpty();
    for (Pair pair : pairs(unit)) {
      Element source = pair.source();
      boolean noPlace = source.name.equals("mrk") && pair.target() == null && !copiesSentences;
      if (isToDo(pair) && !isBlank(source) && !noPlace) {
        Passage passage = file.passage(source.start, XliffInline.of(file, source), context(unit));
        passages.add(passage);
        if (unit.name.equals("unit")) {
          fillSegment(pair, passage);
        } else if (pair.target() != null) {
          pair.target().setContent(() -> write(passage));
        } else if (!copiesSentences) {
          addTarget(
              requireNonNullElse(sentences, source), () -> state(passages), () -> write(passage));
        }
      }
    }
    if (passages.isEmpty()) {
      return;
    }
    if (copiesSentences && sentences != null) {
      Supplier<String> content = () -> withSentences(sentences, passages);
      if (target == null) {
        addTarget(sentences, () -> state(passages), content);
      } else {
        target.setContent(content);
      }
    }
    if (target != null) {
      target.setAttribute("state", () -> stateName(passages));
    }
    addNotes(unit, passages);
  }

  private String write(Passage passage) {
    return Piece.write(passage.translation(), text -> Xml.escape(text).replace("\n", file.newline));
  }

  /** A copy of the segmented source, in which each sentence is translated. */
  private String withSentences(Element source, List<Passage> passages) {
    var text = new StringBuilder();
    int done = source.contentStart;
    var next = passages.iterator();
    for (Element sentence : sentences(source)) {
      if (!isBlank(sentence)) {
        text.append(file.text, done, sentence.contentStart).append(write(next.next()));
        done = sentence.contentEnd;
      }
    }
    return text.append(file.text, done, source.contentEnd).toString();
  }

  private static String stateName(List<Passage> passages) {
    return passages.stream().allMatch(passage -> passage.answer().approved())
        ? "translated"
        : "needs-review-translation";
  }

  private static String state(List<Passage> passages) {
    return " state=\"" + stateName(passages) + "\"";
  }

  /** XLIFF 2 has no state for review, so such a target stays "initial", with a state of our own. */
  private void fillSegment(Pair pair, Passage passage) {
    Element segment = requireNonNull(pair.source().parent);
    segment.setAttribute("state", () -> passage.answer().approved() ? "translated" : "initial");
    segment.setAttribute(
        "subState", () -> passage.answer().approved() ? "trellis:exact" : "trellis:needs-review");
    if (pair.target() == null) {
      addTarget(pair.source(), () -> "", () -> write(passage));
    } else {
      pair.target().setContent(() -> write(passage));
    }
  }

  private void addTarget(Element source, Supplier<String> state, Supplier<String> content) {
    String space = "preserve".equals(source.attribute("space")) ? " xml:space=\"preserve\"" : "";
    String start = file.indentBefore(source.start) + "<" + source.qualify("target") + space;
    String end = "</" + source.qualify("target") + ">";
    file.insert(source.end, () -> start + state.get() + ">" + content.get() + end);
  }

  /**
   * In 1.2 notes follow the target. In 2 they are one list, before the unit's data and segments.
   */
  private void addNotes(Element unit, List<Passage> passages) {
    String note = unit.qualify("note");
    if (unit.name.equals("trans-unit")) {
      Element last =
          unit.elements().stream()
              .filter(child -> Set.of("source", "seg-source", "target").contains(child.name))
              .toList()
              .getLast();
      String indent = file.indentBefore(last.start);
      file.insert(
          last.end, () -> notes(passages, indent + "<" + note + " from=\"Trellis\">", note));
      return;
    }
    Supplier<String> notes = () -> notes(passages, "<" + note + " category=\"Trellis\">", note);
    Element list = unit.child("notes");
    if (list != null && !list.elements().isEmpty()) {
      file.insert(list.elements().getLast().end, notes);
      return;
    }
    Element first =
        unit.elements().stream()
            .filter(child -> Set.of("originalData", "segment", "ignorable").contains(child.name))
            .toList()
            .getFirst();
    String tag = unit.qualify("notes");
    String indent = file.indentBefore(first.start);
    file.insert(
        first.start,
        () ->
            notes.get().isEmpty()
                ? null
                : "<" + tag + ">" + notes.get() + "</" + tag + ">" + indent);
  }

  private static String notes(List<Passage> passages, String opening, String name) {
    return passages.stream()
        .flatMap(passage -> passage.answer().notes().stream())
        .distinct()
        .map(note -> opening + Xml.escape(note) + "</" + name + ">")
        .collect(Collectors.joining());
  }
}
