package trellis.kernels;

/**
 * A dropout mask that is never stored: it is a hash of a key, a site and the element's index {@code
 * row * columns + column}, the same on every device. Kept elements are divided by {@code 1 - rate}.
 *
 * @param key I32 [1, 2] on the device, changed for each batch
 * @param site tells apart the masks that share a key
 */
public record Dropout(float rate, Matrix key, int site) {
  public Dropout {
    if (!(rate >= 0 && rate < 1)) {
      throw new IllegalArgumentException("a dropout rate must be in [0, 1), but is " + rate);
    }
    if (key.type() != DataType.I32 || key.rows() != 1 || key.columns() != 2) {
      throw new IllegalArgumentException("a dropout key must be I32[1, 2], but is " + key);
    }
  }

  /** An element is dropped if its 16 random bits are below this. */
  public int threshold() {
    return Math.round(rate * 65536);
  }

  /** What kept elements are multiplied by. */
  public float scale() {
    return 1 / (1 - rate);
  }

  /** The definition of the mask, given the two words of the key. One hash serves two elements. */
  public boolean keeps(int key0, int key1, int index) {
    int first = hash(site, key0, key1);
    int second = hash(site, key1, ~key0);
    int bits = hash(index >>> 1, first, second) >>> (16 * (index & 1));
    return (bits & 0xFFFF) >= threshold();
  }

  /** Scrambles a counter under two words of key. */
  public static int hash(int counter, int first, int second) {
    int x = counter + first;
    x = (x ^ (x >>> 16)) * 0x7FEB352D;
    x = (x ^ (x >>> 15) ^ second) * 0x846CA68B;
    return x ^ (x >>> 16);
  }
}
