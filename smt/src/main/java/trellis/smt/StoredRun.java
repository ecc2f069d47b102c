package trellis.smt;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.lm.LanguageModel;
import trellis.smt.rules.Grammar;
import trellis.smt.search.Model;

/**
 * A run's settings file. It begins with the four fields that every system's has.
 *
 * @param texts checksums of the data, so that other data counts as another run
 * @param extras checksums of the trees, links and language models that the user brought
 */
record StoredRun(
    String system,
    String sourceLang,
    String targetLang,
    boolean tokenized,
    int version,
    SmtSettings smt,
    int languageModels,
    Map<String, List<String>> texts,
    Map<String, List<String>> extras) {
  static final int VERSION = 1;

  static StoredRun read(RunFolder run) {
    String system = run.settings().path("system").asText();
    if (!SmtSettings.supports(system)) {
      throw new RunException(run.path() + " holds a '" + system + "' run, not a statistical one");
    }
    int version = run.settings().path("version").asInt();
    if (version != VERSION) {
      throw new RunException(
          run.path() + " has model format " + version + "; this Trellis reads " + VERSION);
    }
    return run.settings(StoredRun.class);
  }

  StoredRun withoutChecksums() {
    return new StoredRun(
        system,
        sourceLang,
        targetLang,
        tokenized,
        version,
        smt,
        languageModels,
        Map.of(),
        Map.of());
  }

  static String ruleFile(String part) {
    return "rules/" + part;
  }

  static String languageModelFile(int index, String part) {
    return "lm" + (index + 1) + "/" + part;
  }

  Model model(RunFolder run) {
    try {
      var models = new ArrayList<LanguageModel>();
      while (models.size() < languageModels) {
        models.add(LanguageModel.open(part -> run.file(languageModelFile(models.size(), part))));
      }
      return new Model(Grammar.open(part -> run.file(ruleFile(part))), models);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** As {@link #read}, but refuses a run that cannot translate yet. */
  static StoredRun readTuned(RunFolder run) {
    StoredRun stored = read(run);
    if (!run.has(TunedWeights.FILE)) {
      throw new RunException(
          run.path() + " is not tuned yet; repeat its train command to finish it");
    }
    return stored;
  }
}
