package trellis.server;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.memory.Corrections;
import trellis.pipeline.memory.Memories;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.realtext.RealText;
import trellis.pipeline.realtext.RealTextSettings;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;

/**
 * Translates "dog" and copies the rest. It holds back "wait" for the test, and fails on "crash".
 */
final class ToyModel implements GuidedTranslator, ModelText {
  private static final List<String> DOGS = List.of("Hund", "Köter", "Rüde");

  final BlockingQueue<CompletableFuture<Void>> waiting = new LinkedBlockingQueue<>();
  private final Languages languages;

  ToyModel(String source, String target) {
    languages = new Languages(source, target, false);
  }

  ServedModel served(CorrectionLog log) {
    Corrections learnt = log == null ? null : log.memoryFor(languages);
    Memories memories = learnt == null ? Memories.NONE : Memories.NONE.withCorrections(learnt);
    return new ServedModel(
        RealText.around(this, RealTextSettings.DEFAULT.withMemories(memories)), learnt);
  }

  @Override
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    String text = request.source();
    if (text.contains("crash")) {
      throw new IllegalStateException("failed on " + text);
    }
    CompletableFuture<Void> turn = new LinkedFuture<>();
    if (text.contains("wait")) {
      waiting.add(turn);
    } else {
      turn.complete(null);
    }
    return turn.thenApply(
        _ ->
            IntStream.range(0, DOGS.size())
                .mapToObj(
                    i ->
                        new Translation(
                            text.replace("dog", DOGS.get(i)),
                            -0.01 * (i + 1),
                            null,
                            null,
                            Map.of()))
                .toList());
  }

  @Override
  public BitSet alphabet() {
    var all = new BitSet();
    all.set(' ', 0x250);
    return all;
  }

  @Override
  public double rarity(String word) {
    return 0;
  }

  @Override
  public int length(String text) {
    return text.length() / 4;
  }

  @Override
  public int longest() {
    return 100;
  }

  @Override
  public String standIn(int index) {
    return "Q" + index;
  }

  @Override
  public ModelText modelText() {
    return this;
  }

  @Override
  public int nbest() {
    return 1;
  }

  @Override
  public Languages languages() {
    return languages;
  }

  @Override
  public int batchSize() {
    return 8;
  }

  @Override
  public void close() {}
}
