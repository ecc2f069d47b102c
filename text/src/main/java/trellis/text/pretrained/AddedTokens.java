package trellis.text.pretrained;

import static trellis.text.pretrained.TokenTable.NONE;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * Adds a tokeniser's added tokens to its table, and sorts them into control tokens and words. A
 * token is a control token if any file calls it special, or if it names a language. Some models do
 * not call all their markers special, so one that looks like {@code <|user|>}, or that is in
 * brackets and stands in the chat template, such as {@code <think>}, counts too.
 */
final class AddedTokens {
  private static final Pattern MARKER = Pattern.compile("<[|｜].*[|｜]>");
  private static final Pattern BRACKETED = Pattern.compile("<.+>|\\[.+]");

  private final TokenTable tokens;
  private final Map<String, AddedToken> byContent = new LinkedHashMap<>();
  private final BitSet added = new BitSet();

  /**
   * Damage throws {@link IllegalArgumentException}.
   *
   * @param declared the added tokens that tokenizer.json lists
   * @param implied the tokens that are special in this kind of tokeniser, if it has them
   */
  AddedTokens(
      TokenTable tokens,
      TokenizerSettings settings,
      TagScheme scheme,
      List<AddedToken> declared,
      Collection<String> implied) {
    this.tokens = tokens;
    String template = settings.chatTemplate();
    List<AddedToken> all = new ArrayList<>(declared);
    all.addAll(settings.addedTokens());
    for (AddedToken token : all) {
      String content = token.content();
      if (tokens.id(content) == NONE && token.special() && !isFree(token.id())) {
        continue; // Text never gives it, so it need not have an id.
      }
      int id = tokens.add(content, token.id());
      added.set(id);
      byContent.putIfAbsent(content, token.withId(id));
      if (token.special()
          || MARKER.matcher(content).matches()
          || (BRACKETED.matcher(content).matches() && template.contains(content))) {
        tokens.markControl(id, token.special());
      }
    }
    implied.forEach(this::markSpecial);
    settings.roles().values().forEach(this::markSpecial);
    settings.otherSpecialTokens().forEach(this::markSpecial);
    if (scheme != TagScheme.NONE) {
      tokens.names().stream().filter(scheme::isTag).forEach(this::markSpecial);
    }
  }

  private boolean isFree(int id) {
    return id >= 0 && id < TokenTable.LIMIT && tokens.name(id).isEmpty();
  }

  private void markSpecial(String content) {
    int id = tokens.id(content);
    if (id != NONE) {
      tokens.markControl(id, true);
      byContent.putIfAbsent(content, AddedToken.plain(content, id, true));
    }
  }

  /** The ids of the added tokens. */
  BitSet added() {
    return added;
  }

  List<AddedToken> controls() {
    return byContent.values().stream().filter(token -> tokens.isControl(token.id())).toList();
  }

  /** The added tokens that text may hold. */
  List<AddedToken> words() {
    return byContent.values().stream().filter(token -> !tokens.isControl(token.id())).toList();
  }

  /** Finds some of the words, normalises the text between them, and then finds the others. */
  Segmenter roundWords(UnaryOperator<String> normalizer, Segmenter rest) {
    var afterNormalizing =
        new TokenFinder(
            words().stream()
                .filter(AddedToken::normalized)
                .map(token -> token.spelled(normalizer.apply(token.content())))
                .toList(),
            rest);
    return new TokenFinder(
        words().stream().filter(token -> !token.normalized()).toList(),
        (text, first, ids) -> afterNormalizing.encode(normalizer.apply(text), first, ids));
  }
}
