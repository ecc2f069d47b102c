package trellis.smt;

import java.util.List;
import java.util.function.BiConsumer;
import trellis.pipeline.StatisticalTools;
import trellis.pipeline.TranslationSystem;
import trellis.smt.align.Aligner;
import trellis.smt.align.Links;
import trellis.smt.storage.Corpus;
import trellis.smt.storage.Workspace;
import trellis.text.Lines;

/** Lends this module's systems and its aligner to the neural systems. */
public final class SharedTools implements StatisticalTools {
  @Override
  public TranslationSystem system(String name) {
    return new StatisticalSystem(name);
  }

  @Override
  public TranslationSystem systemThatParsesOnce(String name) {
    return new StatisticalSystem(name, Parses.remembered());
  }

  @Override
  public void align(
      List<String> sources, List<String> targets, int threads, BiConsumer<String, String> link) {
    Corpus from = corpus(sources);
    Corpus to = corpus(targets);
    List<Links> all =
        Aligner.align(from, to, Aligner.Settings.DEFAULT, Workspace.temporary(threads, _ -> {}));
    for (int pair = 0; pair < all.size(); pair++) {
      Links links = all.get(pair);
      int[] source = from.sentence(pair);
      int[] target = to.sentence(pair);
      for (int i = 0; i < links.size(); i++) {
        link.accept(
            from.words().word(source[links.source(i)]), to.words().word(target[links.target(i)]));
      }
    }
  }

  private static Corpus corpus(List<String> lines) {
    var corpus = new Corpus();
    lines.forEach(line -> corpus.add(Lines.split(line)));
    return corpus;
  }
}
