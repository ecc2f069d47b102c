package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;

/**
 * A tokeniser's tokens. A <i>control</i> token is one that only a prompt's own wording can give,
 * and never a user's text. Most are also <i>special</i>, and so stand for no text in an output. It
 * is filled while a tokeniser is read, and only read afterwards.
 */
final class TokenTable {
  static final int NONE = -1;

  /** No id is this high. */
  static final int LIMIT = 1 << 20;

  private final Map<String, Integer> ids;
  private final List<String> names = new ArrayList<>();
  private final BitSet control = new BitSet();
  private final BitSet special = new BitSet();

  /** Takes over a map of each token's id. Damage throws {@link IllegalArgumentException}. */
  TokenTable(Map<String, Integer> ids) {
    this.ids = ids;
    ids.forEach(this::name);
  }

  /** Adds a token, unless there is one of that name. Returns its id. */
  int add(String token, int id) {
    if (ids.putIfAbsent(token, id) == null) {
      name(token, id);
    }
    return id(token);
  }

  private void name(String token, int id) {
    if (id < 0 || id >= LIMIT) {
      throw new IllegalArgumentException(
          "the id of '%s' is not from 0 to %d".formatted(token, LIMIT - 1));
    }
    while (names.size() <= id) {
      names.add("");
    }
    if (!names.set(id, token).isEmpty()) {
      throw new IllegalArgumentException("two of its tokens have the id " + id);
    }
  }

  void markControl(int id, boolean isSpecial) {
    control.set(id);
    special.set(id, isSpecial || special.get(id));
  }

  /** One more than the highest id. */
  int size() {
    return names.size();
  }

  /** {@link #NONE} if there is no such token. */
  int id(String token) {
    return ids.getOrDefault(token, NONE);
  }

  /** The id of a piece that text may become, or {@link #NONE}. */
  int textId(String piece) {
    int id = id(piece);
    return id == NONE || control.get(id) ? NONE : id;
  }

  /** Empty for an id that has no token. */
  String name(int id) {
    return id < names.size() ? names.get(id) : "";
  }

  List<String> names() {
    return names;
  }

  boolean isControl(int id) {
    return control.get(id);
  }

  boolean isSpecial(int id) {
    return special.get(id);
  }

  /** Appends the fallback pieces of a text's bytes, if it has them all. */
  boolean addBytes(String text, IntList out) {
    var bytes = new IntArrayList();
    for (byte value : text.getBytes(UTF_8)) {
      bytes.add(id(BytePieces.name(value)));
    }
    return !bytes.contains(NONE) && out.addAll(bytes);
  }
}
