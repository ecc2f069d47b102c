package trellis.nmt.prompt;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import trellis.text.InputException;
import trellis.text.chat.ChatTemplate;
import trellis.text.pretrained.PretrainedTokenizer;

/**
 * What a chat template puts round the user's message. It is rendered once, round a mark, so that no
 * line of a file waits for Jinja.
 *
 * @param trims whether the template strips the spaces from a message's ends
 */
public record ChatFrame(String opening, String closing, boolean trims) {
  /** For a model that is not spoken to in turns. */
  public static final ChatFrame NONE = new ChatFrame("", "", false);

  /** Characters that Unicode keeps for a program's own use. */
  private static final String MARK = "\uFDD0\uFDD1";

  private static final String SPACE = "\u2009";

  /** The frame for a prompt whose languages, which have these codes, are filled in. */
  public static ChatFrame of(
      PretrainedTokenizer tokenizer, Prompt prompt, String source, String target) {
    List<Map<String, Object>> messages = new ArrayList<>();
    if (prompt.system() != null) {
      messages.add(Map.of("role", "system", "content", prompt.system()));
    }
    Object content = MARK + SPACE;
    String template = tokenizer.chatTemplate();
    if (takesLanguages(template)) {
      content =
          List.of(
              Map.of(
                  "type",
                  "text",
                  "text",
                  content,
                  "source_lang_code",
                  listedIn(template, source),
                  "target_lang_code",
                  listedIn(template, target)));
    }
    messages.add(Map.of("role", "user", "content", content));
    // A model whose answer is begun for it has no turn to think.
    String whole =
        ChatTemplate.of(tokenizer)
            .prompt(
                messages, prompt.answer() == null ? Map.of() : Map.of("enable_thinking", false));
    int at = whole.indexOf(MARK);
    if (at < 0 || at != whole.lastIndexOf(MARK)) {
      throw new InputException(
          tokenizer.files().origin()
              + " has a chat template that does not show the user's message just once; give a"
              + " [plain] --prompt");
    }
    String rest = whole.substring(at + MARK.length());
    return new ChatFrame(
        whole.substring(0, at),
        rest.replaceFirst("^" + SPACE, "") + (prompt.answer() == null ? "" : prompt.answer()),
        !rest.startsWith(SPACE));
  }

  /** Whether a template words the request itself, from two codes, as TranslateGemma's does. */
  public static boolean takesLanguages(String template) {
    return template.contains("source_lang_code") && template.contains("target_lang_code");
  }

  private static String listedIn(String template, String code) {
    return Stream.of(code.replace('_', '-'), LanguageNames.tag(code), LanguageNames.language(code))
        .filter(tag -> template.contains('"' + tag + '"') || template.contains("'" + tag + "'"))
        .findFirst()
        .orElseThrow(() -> new InputException("this model has no language '" + code + "'"));
  }

  /** The whole prompt for a message. */
  public String round(String message) {
    return opening + (trims ? message.strip() : message) + closing;
  }
}
