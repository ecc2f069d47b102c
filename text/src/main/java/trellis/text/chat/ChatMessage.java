package trellis.text.chat;

import trellis.text.InputException;

/**
 * One turn of a conversation.
 *
 * @param role such as {@code system}, {@code user} or {@code assistant}
 */
public record ChatMessage(String role, String content) {
  /** Some templates build a control token from the role, so it must be a plain word. */
  public ChatMessage {
    if (!role.matches("system|developer|user|assistant|tool")) {
      throw new InputException(
          "a message's role must be system, developer, user, assistant or tool");
    }
  }

  public static ChatMessage user(String content) {
    return new ChatMessage("user", content);
  }
}
