package trellis.nmt.retrieval;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.shape.ModelShape;
import trellis.parsing.Symbol;
import trellis.parsing.Template;
import trellis.pipeline.memory.Difference;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.memory.Words;
import trellis.pipeline.translate.Match;
import trellis.text.subword.Vocabulary;

/**
 * Spells drafts and matches as a template's ids, as in {@code [draft] Ordner nicht gefunden
 * [match6] [old] Datei [/old] nicht gefunden [new] Folder}. The number is the similarity in tenths.
 * Words keep the marks of their spacing, so that their ids are the output's and can be copied.
 *
 * @param lengthLimit the most pieces of a training sentence
 */
public record TemplateWriter(TextCodec codec, int lengthLimit) {
  private static final String DRAFT = "draft";
  private static final String MATCH = "match";
  private static final String OLD = "old";
  private static final String END_OF_OLD = "/old";
  private static final String NEW = "new";
  private static final int TENTHS = 10;

  /** The labels that a vocabulary needs for these sources. */
  public static List<String> labels(Collection<TemplateSource> sources) {
    List<String> labels = new ArrayList<>();
    if (sources.contains(TemplateSource.DRAFT)) {
      labels.add(DRAFT);
    }
    if (sources.contains(TemplateSource.MEMORY)) {
      labels.addAll(List.of(OLD, END_OF_OLD, NEW));
      IntStream.rangeClosed(0, TENTHS).forEach(tenths -> labels.add(MATCH + tenths));
    }
    return labels;
  }

  /** Several sources' templates as one, cut to what an encoder takes. */
  public static int[] join(int[]... sections) {
    return Stream.of(sections)
        .flatMapToInt(IntStream::of)
        .limit(ModelShape.OWN_POSITIONS - 1)
        .toArray();
  }

  /** What a template, as it is shown, has before its draft or its match. */
  public static String predictedPart(String template) {
    List<String> own = labels(List.of(TemplateSource.values()));
    return new Template(
            Template.parse(template).symbols().stream()
                .takeWhile(s -> s instanceof Symbol.Word || !own.contains(s.text()))
                .toList())
        .toString();
  }

  /** How a memory must cut text, for its words to be this vocabulary's tokens. */
  Words words() {
    return new Words(codec.tokenizer());
  }

  int[] draft(String translation) {
    return join(label(DRAFT), cut(codec.encode(tokens(translation)), lengthLimit));
  }

  /** Reads a template back. */
  public Evidence evidenceIn(int[] template) {
    Vocabulary vocabulary = codec.vocabulary();
    int[] draft = null;
    List<int[]> kept = new ArrayList<>();
    double similarity = 0;
    for (int at = 0, end; at < template.length; at = end) {
      end = at + 1;
      while (end < template.length && !vocabulary.isLabel(template[end])) {
        end++;
      }
      String label = vocabulary.isLabel(template[at]) ? vocabulary.label(template[at]) : "";
      int[] run = Arrays.copyOfRange(template, at + 1, end);
      if (label.equals(DRAFT)) {
        boolean whole = run.length < lengthLimit && end < ModelShape.OWN_POSITIONS - 1;
        draft = whole && run.length > 0 ? TextCodec.joined(codec.targetLead(), run) : null;
      } else if (label.equals(END_OF_OLD)) {
        kept.add(run);
      } else if (label.matches(MATCH + "\\d\\d?")) {
        similarity = Double.parseDouble(label.substring(MATCH.length())) / TENTHS;
        kept.add(run);
      }
    }
    return new Evidence(draft, kept, similarity);
  }

  int[] noMatch() {
    return label(MATCH + 0);
  }

  int[] match(String sentence, Match match, LinkTable links) {
    Vocabulary vocabulary = codec.vocabulary();
    Difference difference = Difference.between(sentence, match, words(), links);
    var ids = new IntArrayList(label(MATCH + (int) (TENTHS * match.similarity() + 1e-9)));
    List<String> target = tokens(match.target());
    BitSet outdated = difference.outdated();
    for (int start = 0, end; start < target.size(); start = end) {
      boolean old = outdated.get(start);
      end = old ? outdated.nextClearBit(start) : outdated.nextSetBit(start);
      end = end < 0 ? target.size() : Math.min(end, target.size());
      int[] run = codec.encode(target.subList(start, end));
      ids.addElements(ids.size(), old ? join(label(OLD), run, label(END_OF_OLD)) : run);
    }
    List<String> source = tokens(sentence);
    ids.add(vocabulary.labelId(NEW));
    difference.added().stream()
        .forEach(s -> ids.addElements(ids.size(), codec.encode(List.of(source.get(s)))));
    return cut(ids.toIntArray(), 2 * lengthLimit);
  }

  /**
   * A user's template, for a model that knows no constituents. It is given as a draft, or else as a
   * close match in which each label is a gap.
   */
  int[] typed(String template, boolean asDraft) {
    var ids = new IntArrayList(label(asDraft ? DRAFT : MATCH + (TENTHS - 1)));
    for (Symbol symbol : Template.parse(template).symbols()) {
      if (symbol instanceof Symbol.Word) {
        ids.addElements(ids.size(), codec.encodeWords(symbol.text()));
      } else if (!asDraft) {
        ids.addElements(ids.size(), join(label(OLD), label(END_OF_OLD)));
      }
    }
    return join(ids.toIntArray(), asDraft ? new int[0] : label(NEW));
  }

  private List<String> tokens(String text) {
    return words().tokenizer().tokenize(text);
  }

  private int[] label(String name) {
    return new int[] {codec.vocabulary().labelId(name)};
  }

  private static int[] cut(int[] ids, int most) {
    return Arrays.copyOf(ids, Math.min(ids.length, most));
  }
}
