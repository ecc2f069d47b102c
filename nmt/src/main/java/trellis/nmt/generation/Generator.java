package trellis.nmt.generation;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Device;
import trellis.nmt.checkpoint.Checkpoint;
import trellis.nmt.checkpoint.LanguageChoice;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.PromptTokens;
import trellis.nmt.decoding.DecoderOnly;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.search.BeamSearch;
import trellis.nmt.search.Hypothesis;
import trellis.nmt.search.OutputTokens;
import trellis.nmt.search.Request;
import trellis.nmt.search.SearchSettings;
import trellis.pipeline.translate.LinkedFuture;
import trellis.pipeline.translate.RequestBatch;
import trellis.text.InputException;
import trellis.text.Lazy;
import trellis.text.chat.ChatMessage;
import trellis.text.chat.ChatTemplate;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.TextStream;
import trellis.text.subword.SpecialIds;

/**
 * A language model on a device, which goes on from prompts. Any thread may call it, and requests
 * that are under way together share each step.
 */
public final class Generator implements AutoCloseable {
  private final PromptTokens tokens;
  private final Transformer model;
  private final SearchSettings defaults;
  private final BeamSearch search;
  private final Lazy<ChatTemplate> template;

  private Generator(Checkpoint checkpoint, Device device, boolean trustCode) {
    tokens = checkpoint.promptTokens();
    defaults = checkpoint.search();
    template = new Lazy<>(() -> ChatTemplate.of(tokens.tokenizer()));
    model =
        checkpoint.modelsOn(device, trustCode).load(checkpoint.weights(), /* templates= */ false);
    search =
        new BeamSearch(
            new DecoderOnly(List.of(model), choices(checkpoint.spec().settings())), defaults);
  }

  /** As in Transformers, a published model may write any token. */
  private OutputTokens choices(ModelSettings settings) {
    int symbols = model.embedding().symbols();
    SpecialIds ids = model.shape().ids();
    return settings.decoderOnly()
        ? OutputTokens.of(symbols, ids)
        : OutputTokens.endingWith(symbols, ids.ends());
  }

  /**
   * Loads a Hugging Face folder, a run or an exported model.
   *
   * @param device stays the caller's to close
   */
  public static Generator open(Path folder, Device device) {
    return open(folder, device, /* trustCode= */ false);
  }

  /** The same, but it may run the attention code of its own that a run was trained with. */
  public static Generator open(Path folder, Device device, boolean trustCode) {
    return new Generator(new ModelFolder(folder).open(LanguageChoice.NONE), device, trustCode);
  }

  /** Whether a folder holds a model that {@link #open} takes. */
  public static boolean isLanguageModel(Path folder) {
    return new ModelFolder(folder).isLanguageModel();
  }

  /** Its text as ids. */
  public PromptTokens tokens() {
    return tokens;
  }

  /** The most tokens of a prompt and its output together. */
  public int context() {
    return model.shape().maxPositions();
  }

  /** How the model's own settings ask to be searched. */
  public SearchSettings defaults() {
    return defaults;
  }

  /** A text as a prompt, with any begin token. Nothing in the text becomes a control token. */
  public int[] prompt(String text) {
    int[] ids =
        IntStream.concat(IntStream.of(tokens.before()), IntStream.of(tokens.encode(text)))
            .toArray();
    return ids.length > 0 ? ids : new int[] {model.shape().ids().start()};
  }

  /** A conversation as a prompt, under the model's chat template, for the assistant to answer. */
  public int[] chat(List<ChatMessage> messages) {
    return template.get().encode(messages);
  }

  /** The greedy output for a prompt. */
  public Generation generate(int[] prompt, int maxNewTokens) {
    return LinkedFuture.await(generate(prompt, maxNewTokens, new SearchSettings(1, 1, 1), null))
        .getFirst();
  }

  /**
   * Starts a search. Cancelling the result stops it.
   *
   * @param onText is told each token's text of the best output as it grows, which is empty if the
   *     token completes no character. A beam search tells it at the end. It runs on the device's
   *     thread, so it must be quick
   * @throws InputException if the prompt leaves no room in the model's context
   */
  public CompletableFuture<List<Generation>> generate(
      int[] prompt, int maxNewTokens, SearchSettings settings, @Nullable Consumer<String> onText) {
    Request request = request(prompt, maxNewTokens, settings);
    if (onText == null) {
      return submit(request, RequestBatch.NONE);
    }
    TextStream text = streamAfter(prompt);

    return search
        .submit(request, RequestBatch.NONE, id -> onText.accept(text.add(tokens.rowOf(id))))
        .thenApply(
            found -> {
              Optional.of(text.finish()).filter(rest -> !rest.isEmpty()).ifPresent(onText);
              return generations(request, found);
            });
  }

  Request request(int[] prompt, int maxNewTokens, SearchSettings settings) {
    if (maxNewTokens < 1) {
      throw new InputException("--max-new-tokens must be at least 1");
    }
    if (prompt.length == 0 || prompt.length >= context()) {
      throw new InputException(
          String.format(
              Locale.ROOT,
              "the prompt has %,d tokens, and the model takes from 1 to %,d",
              prompt.length,
              context() - 1));
    }
    return Request.ofPrompt(prompt, maxNewTokens, context()).withSearch(settings);
  }

  CompletableFuture<List<Generation>> submit(Request request, RequestBatch batch) {
    return search.submit(request, batch).thenApply(found -> generations(request, found));
  }

  private List<Generation> generations(Request request, List<Hypothesis> found) {
    List<Generation> outputs = new ArrayList<>();
    for (Hypothesis output : found) {
      TextStream stream = streamAfter(request.source());
      String text =
          IntStream.of(output.ids())
                  .map(tokens::rowOf)
                  .mapToObj(stream::add)
                  .collect(Collectors.joining())
              + stream.finish();
      outputs.add(
          new Generation(
              text,
              output.ids().length,
              output.logProbability(),
              output.score(),
              output.ids().length + 1 < request.maxLength()));
    }
    return outputs;
  }

  /** A first space is part of the output, unless the output starts a text. */
  private TextStream streamAfter(int[] prompt) {
    PretrainedTokenizer tokenizer = tokens.tokenizer();
    return tokenizer.isControl(tokens.rowOf(prompt[prompt.length - 1]))
        ? tokenizer.stream()
        : tokenizer.continuation();
  }

  int batchSize() {
    return search.batchSize();
  }

  /** A cache for up to so many tokens, to read a prompt in parts or to choose tokens yourself. */
  public PromptCache newCache(int capacity) {
    return new PromptCache(model, capacity);
  }

  @Override
  public void close() {
    search.close();
    model.close();
  }
}
