package trellis.nmt.retrieval;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.Retrieval;
import trellis.nmt.checkpoint.Stored;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.data.Examples;
import trellis.nmt.data.Seeds;
import trellis.nmt.data.SentenceFile;
import trellis.nmt.data.Sentences;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.shape.ModelShape;
import trellis.pipeline.Resources;
import trellis.pipeline.StatisticalTools;
import trellis.pipeline.corpus.InputFile;
import trellis.pipeline.corpus.TrainingCorpus;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.memory.TranslationMemory;
import trellis.pipeline.stages.SharedRun;
import trellis.pipeline.translate.Match;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.Lines;

/**
 * The stages that give each training and validation pair its match and its draft.
 *
 * @param parent of the model that is fine-tuned, if it has the same languages. Its memory is added
 *     to, and its drafts' system is kept, since a small corpus would give poor ones
 */
public record RetrievalStages(
    SharedRun shared,
    TrainingCorpus corpus,
    List<TemplateSource> sources,
    TemplateWriter writer,
    @Nullable Retrieval parent,
    Resources resources) {
  static final String TRAIN = "train";
  static final String VALID = "valid";
  static final int CHUNK = 8192;

  /** The share of matches hidden in each epoch, so that the model also works with no memory. */
  private static final double HIDDEN_MATCHES = 0.1;

  public void run(DraftSystem system) {
    if (own().takesMemory()) {
      storeMemory();
      match();
    }
    if (own().takesDrafts()) {
      new DraftStages(this, system.nameFor(corpus.languages().source())).run();
    }
  }

  Retrieval own() {
    return new Retrieval(shared.folder(), sources, inPrompt());
  }

  /** Whether matches go into the sources' prompts, and not into templates. */
  public boolean inPrompt() {
    return Retrieval.goInPrompt(sources, writer.codec().vocabulary());
  }

  private void storeMemory() {
    Retrieval earlier = parent != null && parent.takesMemory() ? parent : null;
    shared.stage(
        "memory",
        List.of(
            corpus.languages(),
            corpus.train().checksums(),
            shared.folder().checksum(Stored.VOCABULARY),
            earlier == null ? "" : Stored.checksums(earlier.run(), earlier.files(true))),
        InputFile.reading(corpus.train().files(), outputs -> storeMemory(earlier, outputs)));
  }

  private void storeMemory(@Nullable Retrieval earlier, Outputs outputs) throws IOException {
    var memory =
        new TranslationMemory(
            writer.words(),
            add -> {
              if (earlier != null) {
                earlier.forEachStoredPair(add);
              }
              corpus.train().forEach(add);
            });
    List<String> from = new ArrayList<>();
    List<String> to = new ArrayList<>();
    memory.forEach(
        (source, target) -> {
          from.add(source);
          to.add(target);
        });
    Lines.write(outputs.file(Retrieval.MEMORY_SOURCES), from);
    Lines.write(outputs.file(Retrieval.MEMORY_TARGETS), to);
    if (inPrompt()) {
      return;
    }
    resources.progress().log("Aligning the memory");
    LinkTable links =
        LinkTable.learn(memory, writer.words(), StatisticalTools.load(), resources.threads());
    if (earlier != null && !earlier.inPrompt()) {
      links.fillFrom(earlier.links());
    }
    links.write(outputs.file(Retrieval.LINKS));
  }

  private void match() {
    RunFolder run = shared.folder();
    shared.stage(
        "match",
        List.of(
            Stored.checksums(
                run,
                Stream.of(
                        Retrieval.MEMORY_SOURCES,
                        Retrieval.MEMORY_TARGETS,
                        Retrieval.LINKS,
                        Stored.ids(TRAIN, "source"),
                        Stored.ids(VALID, "source"))
                    .filter(run::has)
                    .toList()),
            writer.lengthLimit()),
        outputs -> {
          var memory = new TranslationMemory(writer.words(), own()::forEachStoredPair);
          LinkTable links = inPrompt() ? null : own().links();
          for (String split : List.of(TRAIN, VALID)) {
            Sentences all = sentences(split, "source");
            try (var file = new SentenceFile.Writer(outputs.file(matches(split)))) {
              for (int first = 0; first < all.size(); first += CHUNK) {
                IntStream.range(first, Math.min(all.size(), first + CHUNK))
                    .parallel()
                    .mapToObj(i -> matchOf(all.get(i), memory, links))
                    .toList()
                    .forEach(file::add);
              }
            }
          }
        });
  }

  /** No sentence finds itself, nor a copy of itself: the model would learn only to repeat. */
  private int[] matchOf(int[] source, TranslationMemory memory, @Nullable LinkTable links) {
    TextCodec codec = writer.codec();
    String text = codec.decodeSource(source);
    Optional<Match> nearest =
        memory.nearest(text, stored -> !Arrays.equals(codec.encodeSource(stored).whole(), source));
    if (links != null) {
      return nearest.map(match -> writer.match(text, match, links)).orElseGet(writer::noMatch);
    }
    return nearest
        .map(match -> List.of(new Prompt.Example(match.source(), match.target())))
        .map(examples -> codec.encodeSource(text, examples).whole())
        .filter(prompt -> prompt.length <= writer.lengthLimit())
        .orElse(source);
  }

  Sentences sentences(String split, String side) {
    return Stored.sentences(shared.folder(), Stored.ids(split, side));
  }

  private static String matches(String split) {
    return Stored.ids(split, "match");
  }

  static String drafts(String split) {
    return Stored.ids(split, "draft");
  }

  /** Of all that {@link #addTo} reads. */
  public List<String> checksums() {
    List<String> names = new ArrayList<>();
    for (String split : List.of(TRAIN, VALID)) {
      names.addAll(own().takesDrafts() ? List.of(drafts(split)) : List.of());
      names.addAll(own().takesMemory() ? List.of(matches(split)) : List.of());
    }
    return Stored.checksums(shared.folder(), names);
  }

  /** A set's examples, with their drafts and matches after whatever templates they have. */
  public Examples addTo(Examples examples, String split, long seed) {
    if (inPrompt()) {
      Sentences prompts = sentences(split, "match");
      // Batches are sized once, so a prompt is the same in each epoch.
      return Examples.of(
          examples.size(),
          (i, epoch) -> {
            Example pair = examples.get(i, epoch);
            return isHidden(split, seed, 0, i) ? pair : new Example(prompts.get(i), pair.target());
          },
          0);
    }
    Sentences drafts = own().takesDrafts() ? sentences(split, "draft") : null;
    Sentences matches = own().takesMemory() ? sentences(split, "match") : null;
    int[] none = {};
    return Examples.of(
        examples.size(),
        (i, epoch) -> {
          Example pair = examples.get(i, epoch);
          boolean hidden = isHidden(split, seed, epoch, i);
          int[] template =
              TemplateWriter.join(
                  pair.template(),
                  drafts == null ? none : drafts.get(i),
                  matches == null ? none : hidden ? writer.noMatch() : matches.get(i));
          return new Example(pair.source(), template, pair.target());
        },
        Math.min(
            ModelShape.OWN_POSITIONS - 1,
            examples.longestTemplate() + longest(drafts) + longest(matches)),
        tokens(drafts) + tokens(matches));
  }

  private static boolean isHidden(String split, long seed, int epoch, int pair) {
    return split.equals(TRAIN) && Seeds.MATCH.at(seed, epoch, pair).nextDouble() < HIDDEN_MATCHES;
  }

  /** Each sentence counts with its separator. */
  private static long tokens(@Nullable Sentences all) {
    return all == null
        ? 0
        : IntStream.range(0, all.size()).mapToLong(i -> all.get(i).length + 1).sum();
  }

  private static int longest(@Nullable Sentences all) {
    return all == null
        ? 0
        : IntStream.range(0, all.size()).map(i -> all.get(i).length).max().orElse(0);
  }
}
