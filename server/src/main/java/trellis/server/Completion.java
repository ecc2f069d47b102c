package trellis.server;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import trellis.nmt.generation.Generation;
import trellis.nmt.generation.Generator;
import trellis.nmt.search.SearchSettings;

/** One text that is being generated. It ends with the model's end, its limit, or a stop string. */
final class Completion {
  /**
   * How it ended.
   *
   * @param reason {@code stop} or {@code length}
   */
  record End(String text, int tokens, String reason) {}

  private final StopStrings stops;
  private final Consumer<String> onText;
  private final StringBuilder text = new StringBuilder();
  private final CompletableFuture<End> end = new CompletableFuture<>();
  private int tokens;

  private Completion(List<String> stops, Consumer<String> onText) {
    this.stops = new StopStrings(stops);
    this.onText = onText;
  }

  /** Starts to generate. Cancelling the future stops that. {@code onText} must not block. */
  @SuppressWarnings("FutureReturnValueIgnored")
  static CompletableFuture<End> start(
      Generator model,
      int[] prompt,
      int maxTokens,
      SearchSettings search,
      List<String> stops,
      Consumer<String> onText) {
    var completion = new Completion(stops, onText);
    CompletableFuture<List<Generation>> work =
        model.generate(prompt, maxTokens, search, completion::add);
    work.thenAccept(found -> completion.finish(found.getFirst()))
        .exceptionally(
            failure -> {
              completion.end.completeExceptionally(failure);
              return null;
            });
    completion.end.whenComplete((_, _) -> work.cancel(false));
    return completion.end;
  }

  private synchronized void add(String piece) {
    if (!end.isDone()) {
      tokens++;
      pass(stops.add(piece));
      if (stops.hasStopped()) {
        end.complete(new End(text.toString(), tokens, "stop"));
      }
    }
  }

  private synchronized void finish(Generation generation) {
    if (!end.isDone()) {
      pass(stops.rest());
      end.complete(
          new End(text.toString(), generation.tokens(), generation.ended() ? "stop" : "length"));
    }
  }

  private void pass(String piece) {
    if (!piece.isEmpty()) {
      text.append(piece);
      onText.accept(piece);
    }
  }
}
