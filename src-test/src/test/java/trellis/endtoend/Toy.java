package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import trellis.runs.RunFolder;

/** Each system at a size that trains in a moment. Those with trees parse the English side. */
enum Toy {
  TRANSFORMER("de", "en"),
  ST_NMT("de", "en"),
  TAT("en", "de"),
  PHRASE("en", "de");

  final String source;
  final String target;

  Toy(String source, String target) {
    this.source = source;
    this.target = target;
  }

  boolean isNeural() {
    return this == TRANSFORMER || this == ST_NMT;
  }

  Command train(Corpus corpus, Path out) {
    if (isNeural()) {
      return this == ST_NMT ? corpus.softTemplate(out) : corpus.transformer(out);
    }
    Command train =
        corpus
            .data(out)
            .set(
                "--source-lang en --target-lang de --threads 1 --tune-rounds 1 --tune-restarts 1"
                    + " --tune-nbest 5 --beam 10");
    for (String split : List.of("train", "valid", "test")) {
      train = train.with("--" + split, corpus.file(split + ".en"), corpus.file(split + ".de"));
    }
    return this == PHRASE
        ? train.set("--system phrase")
        : train
            .set("--system tat --binarize right")
            .with(
                "--trees",
                corpus.file("train.tree"),
                corpus.file("valid.tree"),
                corpus.file("test.tree"));
  }

  /** The command that translates these lines. Their trees, if it needs any, go beside the run. */
  Command translate(Path run, List<String> lines) {
    Command translate =
        isNeural() ? Command.translate(run) : Command.translate(run).without("--device");
    if (this != TAT) {
      return translate;
    }
    var input = new Corpus(run.resolveSibling("input"));
    input.write("input", lines, lines);
    return translate.with("--trees", input.file("input.tree"));
  }

  /** The checksums of all that the run has learnt and translated. */
  static Map<String, String> learnt(Path run) {
    RunFolder folder = RunFolder.openReadOnly(run);
    var checksums = new HashMap<String, String>();
    folder.names().stream()
        .filter(name -> name.matches("(rules|lm1)/.*|weights.json|model.safetensors|.*\\.hyp"))
        .forEach(name -> checksums.put(name, folder.checksum(name)));
    assertTrue(checksums.size() > 2, checksums.toString());
    return checksums;
  }
}
