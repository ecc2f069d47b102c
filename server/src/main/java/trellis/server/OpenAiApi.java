package trellis.server;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import trellis.nmt.generation.Generator;
import trellis.pipeline.translate.JsonFields;
import trellis.pipeline.translate.LinkedFuture;
import trellis.server.Completion.End;
import trellis.server.http.HttpError;
import trellis.server.http.Response;
import trellis.text.InputException;
import trellis.text.chat.ChatMessage;

/** OpenAI's protocol for language models, which are known by name. */
record OpenAiApi(Map<String, Generator> models) {
  /** As OpenAI has it for a completion that is no chat. */
  private static final int DEFAULT_TOKENS = 16;

  Response list() {
    ObjectNode list = instance.objectNode().put("object", "list");
    ArrayNode data = list.putArray("data");
    models.keySet().forEach(name -> data.add(describe(name)));
    return Response.ok(list);
  }

  Response retrieve(String name) {
    model(name);
    return Response.ok(describe(name));
  }

  /** Clients require a time of creation, which a folder does not know. */
  private static ObjectNode describe(String name) {
    return instance
        .objectNode()
        .put("id", name)
        .put("object", "model")
        .put("created", 0)
        .put("owned_by", "trellis");
  }

  private Generator model(String name) {
    Generator model = models.get(name);
    if (model == null) {
      throw new HttpError(
          404,
          "there is no language model \"%s\"; this server has %s"
              .formatted(name, models.isEmpty() ? "none" : String.join(", ", models.keySet())));
    }
    return model;
  }

  private String name(Fields fields) {
    return fields.has("model") || models.size() != 1
        ? fields.required("model")
        : models.keySet().iterator().next();
  }

  Response chat(Fields fields) {
    Generator model = model(name(fields));
    if (!fields.get("messages").isArray() || fields.get("messages").isEmpty()) {
      throw Fields.missing("messages");
    }
    int[] prompt =
        model.chat(fields.get("messages").valueStream().map(OpenAiApi::message).toList());
    return new Call(name(fields), model, List.of(prompt), fields, /* isChat= */ true).answer();
  }

  private static ChatMessage message(JsonNode message) {
    JsonNode content = message.path("content");
    String text =
        content.isArray()
            ? content
                .valueStream()
                .map(
                    part ->
                        JsonFields.string(
                            part.path("text"), "the \"text\" of each part of a message"))
                .collect(joining("\n"))
            : JsonFields.string(content, "a message's \"content\"");
    return new ChatMessage(message.path("role").asText(), text);
  }

  Response complete(Fields fields) {
    Generator model = model(name(fields));
    List<String> prompts = fields.strings("prompt");
    if (prompts.isEmpty()) {
      throw Fields.missing("prompt");
    }
    return new Call(
            name(fields),
            model,
            prompts.stream().map(model::prompt).toList(),
            fields,
            /* isChat= */ false)
        .answer();
  }

  /** One request. Its choices are numbered by prompt, and then within each. */
  private static final class Call {
    private final String name;
    private final Generator model;
    private final List<int[]> prompts;
    private final Fields fields;
    private final boolean isChat;
    private final CompletionOptions options;
    private final Set<Integer> introduced = ConcurrentHashMap.newKeySet();
    private final String id = UUID.randomUUID().toString();
    private final long created = Instant.now().getEpochSecond();

    Call(String name, Generator model, List<int[]> prompts, Fields fields, boolean isChat) {
      this.name = name;
      this.model = model;
      this.prompts = prompts;
      this.fields = fields;
      this.isChat = isChat;
      options = CompletionOptions.of(fields);
      if ((long) prompts.size() * options.choices() > CompletionOptions.MAX_CHOICES) {
        throw new InputException("a request may ask for at most 16 texts");
      }
      for (int[] prompt : prompts) {
        if (prompt.length >= model.context()) {
          throw new InputException(
              "the prompt has %d tokens, and the model's context is %d"
                  .formatted(prompt.length, model.context()));
        }
      }
    }

    Response answer() {
      if (fields.get("stream").asBoolean()) {
        return new Response.Events(this::stream);
      }
      List<End> ends = generate((_, _) -> {});
      ObjectNode reply = envelope(isChat ? "chat.completion" : "text_completion");
      for (int i = 0; i < ends.size(); i++) {
        addChoice(reply, i, "message", ends.get(i).text(), ends.get(i).reason());
      }
      return Response.ok(reply.set("usage", usage(ends)));
    }

    private void stream(Consumer<String> events) {
      List<End> ends = generate((choice, text) -> events.accept(chunk(choice, text, null)));
      for (int i = 0; i < ends.size(); i++) {
        events.accept(chunk(i, "", ends.get(i).reason()));
      }
      if (fields.get("stream_options").path("include_usage").asBoolean()) {
        events.accept(chunk().set("usage", usage(ends)).toString());
      }
      events.accept("[DONE]");
    }

    private List<End> generate(BiConsumer<Integer, String> onText) {
      List<CompletableFuture<End>> all = new ArrayList<>();
      try {
        for (int[] prompt : prompts) {
          int room = model.context() - prompt.length;
          int wanted =
              options.maxTokens() > 0 ? options.maxTokens() : isChat ? room : DEFAULT_TOKENS;
          for (int i = 0; i < options.choices(); i++) {
            int choice = all.size();
            all.add(
                Completion.start(
                    model,
                    prompt,
                    Math.min(wanted, room),
                    options.search(i),
                    options.stops(),
                    text -> onText.accept(choice, text)));
          }
        }
        return all.stream().map(LinkedFuture::await).toList();
      } finally {
        all.forEach(end -> end.cancel(false));
      }
    }

    private ObjectNode envelope(String kind) {
      ObjectNode reply =
          instance
              .objectNode()
              .put("id", (isChat ? "chatcmpl-" : "cmpl-") + id)
              .put("object", kind)
              .put("created", created)
              .put("model", name);
      reply.putArray("choices");
      return reply;
    }

    private ObjectNode chunk() {
      return envelope(isChat ? "chat.completion.chunk" : "text_completion");
    }

    private String chunk(int choice, String text, @Nullable String reason) {
      ObjectNode chunk = chunk();
      addChoice(chunk, choice, "delta", text, reason);
      return chunk.toString();
    }

    private void addChoice(
        ObjectNode reply, int index, String key, String text, @Nullable String reason) {
      ObjectNode choice = reply.withArrayProperty("choices").addObject().put("index", index);
      if (isChat) {
        ObjectNode message = choice.putObject(key).put("content", text);
        // Clients join the deltas of each field, so the role must come only once.
        if (introduced.add(index)) {
          message.put("role", "assistant");
        }
      } else {
        choice.put("text", text);
      }
      choice.putNull("logprobs").put("finish_reason", reason);
    }

    private ObjectNode usage(List<End> ends) {
      int read = prompts.stream().mapToInt(prompt -> prompt.length).sum();
      int written = ends.stream().mapToInt(End::tokens).sum();
      return instance
          .objectNode()
          .put("prompt_tokens", read)
          .put("completion_tokens", written)
          .put("total_tokens", read + written);
    }
  }
}
