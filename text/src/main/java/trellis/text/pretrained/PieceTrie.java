package trellis.text.pretrained;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.longs.Long2IntOpenHashMap;

/** Finds the pieces that start at a place in a text, a character at a time. */
final class PieceTrie {
  static final int ROOT = 0;
  static final int NONE = -1;

  private final Long2IntOpenHashMap children;
  private final IntArrayList values = IntArrayList.of(NONE);

  PieceTrie(int pieces) {
    children = new Long2IntOpenHashMap(3 * pieces);
    children.defaultReturnValue(NONE);
  }

  void add(String piece, int value) {
    int node = ROOT;
    for (int at = 0; at < piece.length(); at++) {
      int known = children.putIfAbsent(key(node, piece.charAt(at)), values.size());
      node = known == NONE ? values.size() : known;
      if (known == NONE) {
        values.add(NONE);
      }
    }
    values.set(node, value);
  }

  /** {@link #NONE} if no piece goes on so. */
  int child(int node, char next) {
    return children.get(key(node, next));
  }

  /** The value of the piece that ends at a node, or {@link #NONE}. */
  int value(int node) {
    return values.getInt(node);
  }

  /** The value of a stretch of text, or {@link #NONE}. */
  int find(String text, int start, int end) {
    int node = ROOT;
    for (int at = start; at < end && node != NONE; at++) {
      node = child(node, text.charAt(at));
    }
    return node == NONE ? NONE : value(node);
  }

  /** The end of the longest piece that starts at an index; that index if there is none. */
  int longest(String text, int start) {
    int end = start;
    for (int at = start, node = ROOT; at < text.length(); ) {
      node = child(node, text.charAt(at++));
      if (node == NONE) {
        break;
      }
      end = value(node) == NONE ? end : at;
    }
    return end;
  }

  private static long key(int node, char next) {
    return ((long) node << Character.SIZE) | next;
  }
}
