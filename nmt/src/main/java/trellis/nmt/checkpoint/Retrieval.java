package trellis.nmt.checkpoint;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.function.BiConsumer;
import trellis.pipeline.Resources;
import trellis.pipeline.StatisticalTools;
import trellis.pipeline.TranslationSystem;
import trellis.pipeline.memory.LinkTable;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.settings.Flags;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.ParallelCorpus;
import trellis.text.subword.Vocabulary;

/**
 * What a run or an exported model holds for templates from a memory, from drafts, or from both.
 *
 * @param inPrompt whether a match goes into the prompt, so that the model has no template encoder
 */
public record Retrieval(RunFolder run, List<TemplateSource> sources, boolean inPrompt) {
  public static final String MEMORY_SOURCES = "memory/sources.txt";
  public static final String MEMORY_TARGETS = "memory/targets.txt";
  public static final String LINKS = "memory/links.txt";

  /** Holds the drafts' system as an exported model. */
  public static final String DRAFT = "draft";

  /** The drafts' system of a run, alone. */
  public static Retrieval ofDrafts(RunFolder run) {
    return new Retrieval(run, List.of(TemplateSource.DRAFT), false);
  }

  /** Whether a model with this vocabulary reads such templates in its prompt. */
  public static boolean goInPrompt(List<TemplateSource> sources, Vocabulary vocabulary) {
    return sources.equals(List.of(TemplateSource.MEMORY))
        && vocabulary.imported().flatMap(pieces -> pieces.tokenizer().files().prompt()).isPresent();
  }

  public boolean takesMemory() {
    return sources.contains(TemplateSource.MEMORY);
  }

  public boolean takesDrafts() {
    return sources.contains(TemplateSource.DRAFT);
  }

  /** Whether its corpus is at hand as a memory. An export may have left it out. */
  public boolean holdsMemory() {
    return takesMemory() && run.has(MEMORY_SOURCES);
  }

  /** The files that translating depends on. */
  public List<String> files(boolean withMemory) {
    return run.names().stream()
        .filter(
            name ->
                name.startsWith(DRAFT + "/")
                    ? takesDrafts()
                    : takesMemory()
                        && (withMemory ? name.startsWith("memory/") : name.equals(LINKS)))
        .toList();
  }

  /** Copies those files into another folder. */
  public void copy(boolean withMemory, Outputs outputs) throws IOException {
    for (String name : files(withMemory)) {
      Files.copy(run.file(name), outputs.file(name));
    }
  }

  /** What those files give away of the corpus, in sentences that each start with a space. */
  public String reveals(boolean withMemory) {
    String memory =
        withMemory && holdsMemory()
            ? " Its memory is the training corpus itself, in plain text."
            : takesMemory() && !inPrompt
                ? " It lists the corpus's words with their translations."
                : "";
    if (!takesDrafts()) {
      return memory;
    }
    RunFolder model = draftModel();
    return memory + " It includes the drafts' system. " + systemOf(model).export(model).reveals();
  }

  /** Gives each pair of its own memory, if it holds one. */
  public void forEachStoredPair(BiConsumer<String, String> pair) {
    if (holdsMemory()) {
      ParallelCorpus.forEach(run.file(MEMORY_SOURCES), run.file(MEMORY_TARGETS), pair);
    }
  }

  public LinkTable links() {
    return run.read(LINKS, LinkTable::read);
  }

  /** Loads the system that writes its drafts. */
  public GuidedTranslator openDrafts(Resources resources) {
    RunFolder model = draftModel();
    return systemOf(model).open(List.of(model.path()), 1, Flags.NONE, resources);
  }

  /** The inner manifest is checked against the run's, and every other file against that. */
  private RunFolder draftModel() {
    return RunFolder.openReadOnly(run.file(DRAFT + "/manifest.json").resolveSibling(""));
  }

  private static TranslationSystem systemOf(RunFolder model) {
    return StatisticalTools.load().system(model.settings().path("system").asText());
  }
}
