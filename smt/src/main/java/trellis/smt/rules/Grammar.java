package trellis.smt.rules;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import trellis.smt.align.Links;
import trellis.smt.storage.Corpus;
import trellis.smt.storage.Tally;
import trellis.smt.storage.WordIds;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;
import trellis.text.settings.Flag;
import trellis.text.settings.Ranges;

/** All the rules of a system, with the words and labels that they number. */
public record Grammar(
    WordIds sourceWords,
    WordIds targetWords,
    WordIds labels,
    RuleTable templates,
    RuleTable phrases) {

  private static final int CHUNK = 128;

  /** Roughly the ints that a source word adds to the occurrences of either kind. */
  private static final int INTS_PER_WORD = 80;

  /**
   * Which rules to extract.
   *
   * @param height of a template's fragment, where words add none; 0 for no templates
   * @param children the most that a node of a fragment may have
   * @param phraseLength the most words on either side of a phrase; 0 for no phrases
   */
  public record Limits(
      @Flag(name = "--height", help = "A template's most levels.", min = 0, max = 16, only = "tat")
          int height,
      @Flag(
              name = "--children",
              help = "The most children of a template's node.",
              min = 1,
              only = "tat")
          int children,
      @Flag(
              name = "--phrase-length",
              help = "A bilingual phrase's most words; 0 for no phrases.",
              min = 0,
              max = 32)
          int phraseLength) {
    /** The limits of Liu, Liu and Lin (2006), and the customary phrase length. */
    public static final Limits DEFAULT = new Limits(3, 5, 7);

    public Limits {
      Ranges.check(Limits.class, height, children, phraseLength);
    }
  }

  /**
   * Extracts and scores the rules of an aligned corpus.
   *
   * @param trees one for each source sentence, read only if templates are wanted
   */
  public static Grammar extract(
      Corpus source,
      Corpus target,
      List<Links> links,
      Iterator<Forest> trees,
      Limits limits,
      Workspace workspace) {
    var lexicon = new Lexicon(source, target, links);
    var labels = new WordIds();
    RuleTable templates;
    try (Tally tally = tally(limits.height() > 0, source, workspace)) {
      if (limits.height() > 0) {
        countTemplates(source, target, links, trees, labels, limits, tally, workspace);
      }
      templates = TableBuilder.build(tally, Rule.Kind.TEMPLATE, lexicon, workspace);
    }
    try (Tally tally = tally(limits.phraseLength() > 0, source, workspace)) {
      workspace.stream(
          Math.ceilDiv(source.size(), CHUNK),
          chunk -> {
            var found = new Occurrences();
            for (int s = chunk * CHUNK; s < Math.min(source.size(), (chunk + 1) * CHUNK); s++) {
              PhraseExtractor.extract(
                  source.sentence(s),
                  target.sentence(s),
                  links.get(s),
                  limits.phraseLength(),
                  found);
            }
            return found;
          },
          found -> found.addTo(tally));
      RuleTable phrases = TableBuilder.build(tally, Rule.Kind.PHRASE, lexicon, workspace);
      return new Grammar(source.words(), target.words(), labels, templates, phrases);
    }
  }

  private static Tally tally(boolean wanted, Corpus source, Workspace workspace) {
    return new Tally(wanted ? source.tokens() * INTS_PER_WORD : 0, workspace);
  }

  private static void countTemplates(
      Corpus source,
      Corpus target,
      List<Links> links,
      Iterator<Forest> trees,
      WordIds labels,
      Limits limits,
      Tally tally,
      Workspace workspace) {
    var lowered = new AtomicLong();
    for (int s = 0; s < source.size(); ) {
      var batch = new ArrayList<TemplateExtractor>();
      for (; s < source.size() && batch.size() < 2 * CHUNK * workspace.threads(); s++) {
        Forest tree = trees.next();
        int[] ids = tree.nodes().stream().mapToInt(node -> labels.add(node.label())).toArray();
        batch.add(
            new TemplateExtractor(
                tree, ids, source.sentence(s), target.sentence(s), links.get(s), limits));
      }
      workspace.stream(
          Math.ceilDiv(batch.size(), CHUNK),
          chunk -> {
            var found = new Occurrences();
            batch
                .subList(chunk * CHUNK, Math.min(batch.size(), (chunk + 1) * CHUNK))
                .forEach(extractor -> lowered.addAndGet(extractor.extract(found)));
            return found;
          },
          found -> found.addTo(tally));
    }
    if (lowered.get() > 0) {
      workspace
          .log()
          .accept(
              lowered
                  + " nodes had over "
                  + TemplateExtractor.MOST_FRAGMENTS
                  + " fragments, and gave only their lower ones");
    }
  }

  /** Maps the files that {@link #save} wrote. */
  public static Grammar open(Function<String, Path> files) throws IOException {
    return new Grammar(
        WordIds.load(files.apply("source.words")),
        WordIds.load(files.apply("target.words")),
        WordIds.load(files.apply("labels.words")),
        RuleTable.open(Rule.Kind.TEMPLATE, files),
        RuleTable.open(Rule.Kind.PHRASE, files));
  }

  /** Writes the grammar's parts, each to the file that {@code files} gives for its name. */
  public void save(Function<String, Path> files) throws IOException {
    sourceWords.save(files.apply("source.words"));
    targetWords.save(files.apply("target.words"));
    labels.save(files.apply("labels.words"));
    templates.save(files);
    phrases.save(files);
  }

  /** The word at a place in a rule's target. */
  public String word(Rule rule, int place) {
    String copied = rule.copied();
    return copied != null ? copied : targetWords.word(rule.target()[place]);
  }

  /** The ids of a sentence's words, with {@link WordIds#UNKNOWN} for those that no rule has. */
  public int[] sourceIds(List<String> sentence) {
    return sentence.stream().mapToInt(sourceWords::find).toArray();
  }

  /** The place in {@link #phrases} of the words {@code ids[start, end)}. */
  public long phrase(int[] ids, int start, int end) {
    long place = RuleTable.ROOT;
    for (int j = start; j < end && place != RuleTable.NOWHERE; j++) {
      place = phrases.next(place, ids[j]);
    }
    return place;
  }
}
