package trellis.nmt.templates;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import trellis.engine.ranks.Ranks;
import trellis.nmt.Monitor;
import trellis.nmt.data.Sentences;
import trellis.nmt.model.Transformer;
import trellis.nmt.search.Hypothesis;
import trellis.pipeline.progress.ProgressLog;

/**
 * Predicts a set's templates. The ranks take chunks of it in turn, and the models its sentences.
 */
public record SharedPrediction(
    List<Supplier<Transformer>> models,
    Function<Transformer, TemplatePredictor> search,
    int topK,
    Ranks ranks,
    Monitor monitor) {
  /** Gives the sink each sentence's best templates, in the set's order. */
  public void run(String split, Sentences sources, Consumer<List<int[]>> sink) {
    List<Transformer> loaded = models.stream().map(Supplier::get).toList();
    List<TemplatePredictor> predictors = loaded.stream().map(search).toList();
    try (ProgressLog.Task task =
        monitor.begin("Predicting the templates of " + split, 0, sources.size())) {
      int chunk = predictors.size() * predictors.getFirst().batchSize();
      for (int done = 0; done < sources.size(); ) {
        int first = done + ranks.index() * chunk;
        int end = Math.min(sources.size(), first + chunk);
        for (byte[] share : ranks.exchange(predict(predictors, sources, first, end))) {
          for (IntBuffer ids = ByteBuffer.wrap(share).asIntBuffer(); ids.hasRemaining(); done++) {
            sink.accept(nextTemplates(ids));
          }
        }
        task.advanceTo(done);
      }
    } finally {
      predictors.forEach(TemplatePredictor::close);
      loaded.forEach(Transformer::close);
    }
  }

  /** Returns each template's length, and then its ids. */
  private byte[] predict(
      List<TemplatePredictor> predictors, Sentences sources, int first, int end) {
    int turns = predictors.size();
    List<List<List<Hypothesis>>> ofTurn = new ArrayList<>();
    for (int turn = 0; turn < turns; turn++) {
      List<int[]> taken =
          IntStream.iterate(first + turn, i -> i < end, i -> i + turns)
              .mapToObj(sources::get)
              .toList();
      ofTurn.add(predictors.get(turn).predict(taken));
    }
    IntArrayList ids = new IntArrayList();
    for (int i = 0; i < end - first; i++) {
      List<Hypothesis> found = ofTurn.get(i % turns).get(i / turns);
      for (int place = 0; place < topK; place++) {
        int[] template = found.get(place % found.size()).ids();
        ids.add(template.length);
        ids.addElements(ids.size(), template);
      }
    }
    ByteBuffer bytes = ByteBuffer.allocate(Integer.BYTES * ids.size());
    bytes.asIntBuffer().put(ids.toIntArray());
    return bytes.array();
  }

  private List<int[]> nextTemplates(IntBuffer ids) {
    List<int[]> templates = new ArrayList<>();
    while (templates.size() < topK) {
      templates.add(new int[ids.get()]);
      ids.get(templates.getLast());
    }
    return templates;
  }
}
