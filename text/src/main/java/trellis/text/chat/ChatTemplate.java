package trellis.text.chat;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import trellis.text.InputException;
import trellis.text.pretrained.PretrainedTokenizer;

/**
 * Turns a conversation into the prompt for the model's answer, as Transformers' {@code
 * apply_chat_template} does with {@code add_generation_prompt}. A message's text never becomes a
 * control token. Thread-safe.
 */
public final class ChatTemplate {
  private final PretrainedTokenizer tokenizer;
  private final JinjaSandbox template;

  private ChatTemplate(PretrainedTokenizer tokenizer, String source) {
    this.tokenizer = tokenizer;
    template = new JinjaSandbox(source, "the chat template of " + tokenizer.files().origin());
  }

  /** Refuses a tokeniser that has no chat template. */
  public static ChatTemplate of(PretrainedTokenizer tokenizer) {
    String source = tokenizer.chatTemplate();
    if (source.isEmpty()) {
      throw new InputException(
          tokenizer.files().origin() + " is no chat model: it has no chat template");
    }
    return new ChatTemplate(tokenizer, source);
  }

  /** The prompt's ids, with its begin token if the template writes one. */
  public int[] encode(List<ChatMessage> messages) {
    return tokenizer.encodePrompt(quoted(messages));
  }

  /** The prompt, for people to read. */
  public String render(List<ChatMessage> messages) {
    return PretrainedTokenizer.unquote(quoted(messages));
  }

  private String quoted(List<ChatMessage> messages) {
    return prompt(messages.stream().map(this::quoted).toList(), Map.of());
  }

  /** In the order in which a template would print them. */
  private Map<String, String> quoted(ChatMessage message) {
    Map<String, String> fields = new LinkedHashMap<>();
    fields.put("role", message.role());
    fields.put("content", tokenizer.quote(message.content()));
    return fields;
  }

  /**
   * A prompt for {@link PretrainedTokenizer#encodePrompt}.
   *
   * @param messages of strings, lists and maps, in which users' text is already {@linkplain
   *     PretrainedTokenizer#quote quoted}
   * @param options more variables, such as {@code enable_thinking}
   */
  public String prompt(List<? extends Map<String, ?>> messages, Map<String, ?> options) {
    Map<String, Object> variables = new HashMap<>(tokenizer.roles());
    variables.put("messages", messages);
    variables.put("add_generation_prompt", true);
    variables.put("tools", PythonValues.NONE);
    variables.put("documents", PythonValues.NONE);
    variables.putAll(options);
    return template.render(variables);
  }
}
