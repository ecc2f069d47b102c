package trellis.smt.align;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The word links of one sentence pair, ordered by source and then target position, from 0. */
public final class Links {
  /** No links. */
  public static final Links NONE = new Links(new int[0]);

  private static final Pattern LINK = Pattern.compile("([0-9]{1,9})[-p?]([0-9]{1,9})");

  private final int[] packed;

  private Links(int[] packed) {
    this.packed = packed;
  }

  /** Links made by {@link #pack}, in any order. Repeats count once. */
  public static Links of(int... packed) {
    int[] sorted = packed.clone();
    Arrays.sort(sorted);
    int size = 0;
    for (int link : sorted) {
      if (size == 0 || link != sorted[size - 1]) {
        sorted[size++] = link;
      }
    }
    return new Links(Arrays.copyOf(sorted, size));
  }

  /** One link as an int. Positions are below 32,768. */
  public static int pack(int source, int target) {
    return source << 16 | target;
  }

  public static int sourceOf(int link) {
    return link >>> 16;
  }

  public static int targetOf(int link) {
    return link & 0xffff;
  }

  /**
   * Reads fields such as {@code 0-1}, for sentences of the given lengths. A possible link, {@code
   * 0p1} or {@code 0?1}, counts as a sure one.
   *
   * @throws IllegalArgumentException naming the field that is wrong
   */
  public static Links parse(Iterable<String> fields, int sourceLength, int targetLength) {
    var links = new IntArrayList();
    for (String field : fields) {
      Matcher link = LINK.matcher(field);
      if (!link.matches()) {
        throw new IllegalArgumentException("'" + field + "' is not a link such as 0-1");
      }
      int source = Integer.parseInt(link.group(1));
      int target = Integer.parseInt(link.group(2));
      if (source >= sourceLength || target >= targetLength) {
        throw new IllegalArgumentException(
            "the link "
                + field
                + " lies outside a pair of "
                + sourceLength
                + " and "
                + targetLength
                + " words; links are source-target, counted from 0");
      }
      links.add(pack(source, target));
    }
    return of(links.toIntArray());
  }

  public int size() {
    return packed.length;
  }

  public int source(int index) {
    return sourceOf(packed[index]);
  }

  public int target(int index) {
    return targetOf(packed[index]);
  }

  public boolean contains(int source, int target) {
    return Arrays.binarySearch(packed, pack(source, target)) >= 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Links links && Arrays.equals(packed, links.packed);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(packed);
  }

  /** As {@code 0-1 1-0}. */
  @Override
  public String toString() {
    var text = new StringJoiner(" ");
    for (int k = 0; k < size(); k++) {
      text.add(source(k) + "-" + target(k));
    }
    return text.toString();
  }
}
