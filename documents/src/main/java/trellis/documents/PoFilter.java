package trellis.documents;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** gettext's catalogues and templates. Entries with no translation get one. */
final class PoFilter {
  private static final String NOTE = "# Trellis: ";

  private final Rewrite file;
  private final List<PoEntry> entries = new ArrayList<>();
  private final @Nullable PoEntry headerEntry;
  private final PoHeader header;

  private PoFilter(Rewrite file) {
    this.file = file;
    PoEntry.forEach(file, entries::add);
    headerEntry = entries.stream().filter(PoEntry::isHeader).findFirst().orElse(null);
    header = new PoHeader(headerEntry == null ? "" : headerEntry.targets().getFirst());
    entries.removeIf(PoEntry::isHeader);
  }

  /** The output is in UTF-8 with no mark, since gettext reads neither UTF-16 nor a mark. */
  static Filter.Output read(DocumentTexts job, String name, byte[] bytes) {
    Rewrite file = Encoding.of(bytes, name, PoHeader.DECLARATION).read(job, name, bytes);
    new PoFilter(file).translate();
    return out -> Encoding.PLAIN.write(file, out);
  }

  static void pairs(Rewrite file, Consumer<Bilingual.Entry> action) {
    var po = new PoFilter(file);
    po.requireLanguage();
    String locale = po.header.get("Language").isEmpty() ? null : po.header.get("Language");
    PluralForms forms = po.header.pluralForms().orElseGet(() -> PluralForms.of(file.job.target));
    for (PoEntry entry : po.entries) {
      List<String> sources = entry.sources();
      List<String> targets = entry.targets();
      for (int i = 0; i < sources.size() && !entry.fuzzy; i++) {
        int form = sources.size() == 1 ? 0 : forms.formula().form(i == 0 ? 1 : 5);
        if (form < targets.size() && !targets.get(form).isEmpty()) {
          action.accept(
              new Bilingual.Entry(
                  sources.get(i), targets.get(form), entry.context(), locale, entry.line));
        }
      }
    }
  }

  private void requireLanguage() {
    int place = headerEntry == null ? 0 : headerEntry.targetsStart;
    file.requireLanguage(place, "target", file.job.target, header.get("Language"));
  }

  private void translate() {
    Language target = file.job.target;
    boolean begun = entries.stream().anyMatch(PoEntry::isTranslated);
    // Some projects keep their template as the catalogue of the source language.
    if (begun || !file.job.source.is(header.get("Language"))) {
      requireLanguage();
    }
    boolean ours = begun || target.is(header.get("Language"));
    PoHeader updated = header.with("Content-Type", "text/plain; charset=UTF-8");
    if (target.isKnown() && !target.is(header.get("Language"))) {
      updated = updated.with("Language", target.tag().replace('-', '_'));
    }
    Optional<PluralForms> stated = header.pluralForms().filter(_ -> ours || !target.isKnown());
    PluralForms forms = stated.orElseGet(() -> PluralForms.of(target));
    entries.removeIf(PoEntry::isTranslated);
    boolean needsForms = entries.stream().anyMatch(entry -> entry.sources().size() > 1);
    if (stated.isEmpty() && needsForms && !target.isKnown()) {
      throw file.fault(0, "the plural forms of \"" + target + "\" are unknown; set Plural-Forms");
    }
    if (stated.isEmpty() && target.isKnown() && (needsForms || !ours)) {
      updated = updated.with("Plural-Forms", forms.header());
    }
    if (!updated.equals(header)) {
      setHeader(PoEntry.write("msgstr", updated.text(), file.newline));
    }
    entries.forEach(entry -> translate(entry, forms));
  }

  private void setHeader(String msgstr) {
    if (headerEntry == null) {
      String entry = "msgid \"\"" + file.newline + msgstr + file.newline + file.newline;
      file.insert(0, () -> entry);
      return;
    }
    file.replace(headerEntry.targetsStart, headerEntry.end, () -> msgstr);
    int flags = headerEntry.flagsStart;
    // The flag marks a template's header, and some compilers skip a catalogue that has it.
    if (file.text.substring(flags, file.lineEnd(flags)).strip().equals("#, fuzzy")) {
      file.replace(flags, file.nextLine(flags), () -> "");
    }
  }

  private void translate(PoEntry entry, PluralForms forms) {
    List<String> sources = entry.sources();
    boolean plural = sources.size() > 1;
    int one = plural && takesSingular(sources, forms) ? forms.formula().form(1) : -1;
    List<Passage> passages =
        IntStream.range(0, plural ? forms.count() : 1)
            .mapToObj(form -> form == one ? sources.getFirst() : sources.getLast())
            .map(source -> file.passage(entry.start, source, entry.context()))
            .toList();
    // A model has only the English plural to go by, where Polish has two.
    boolean guessed = passages.size() > 2;
    file.insert(entry.start, () -> notes(passages, guessed));
    if (!entry.fuzzy) {
      boolean hasFlags = entry.flagsEnd >= 0;
      file.insert(
          hasFlags ? file.text.indexOf("#,", entry.flagsStart) + 1 : entry.flagsStart,
          () ->
              !guessed && passages.stream().allMatch(passage -> passage.answer().approved())
                  ? null
                  : hasFlags ? ", fuzzy" : "#, fuzzy" + file.newline);
    }
    file.replace(
        entry.targetsStart,
        entry.end,
        () ->
            IntStream.range(0, passages.size())
                .mapToObj(i -> msgstr(plural ? "msgstr[" + i + "]" : "msgstr", passages.get(i)))
                .collect(Collectors.joining(file.newline)));
  }

  private static boolean takesSingular(List<String> sources, PluralForms forms) {
    return forms.count() > 1
        && (PluralForms.hasAllFields(sources.getFirst(), sources.getLast())
            || PluralForms.isOnlyForOne(forms.formula()::form));
  }

  /** gettext refuses a translation that differs from its source in a first or last line break. */
  private String msgstr(String keyword, Passage passage) {
    String source = passage.segment().text();
    String text = passage.answer().text();
    if (source.startsWith("\n") != text.startsWith("\n")) {
      text = source.startsWith("\n") ? "\n" + text : text.stripLeading();
    }
    if (source.endsWith("\n") != text.endsWith("\n")) {
      text = source.endsWith("\n") ? text + "\n" : text.stripTrailing();
    }
    return PoEntry.write(keyword, text, file.newline);
  }

  private String notes(List<Passage> passages, boolean guessed) {
    return Stream.concat(
            passages.stream().flatMap(passage -> passage.answer().notes().stream()),
            guessed ? Stream.of("several plural forms have one translation") : Stream.empty())
        .distinct()
        .map(note -> NOTE + note.replaceAll("[\\p{Cc}\\u2028\\u2029]+", " ") + file.newline)
        .collect(Collectors.joining());
  }
}
