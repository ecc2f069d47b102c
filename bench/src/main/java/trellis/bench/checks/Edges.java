package trellis.bench.checks;

import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import trellis.kernels.cuda.KernelSource;

/** The lengths at which kernels go wrong: those that meet the end of a tile. */
public final class Edges {
  /** An integer in code that could be a length. */
  private static final Pattern NUMBER = Pattern.compile("(?<![\\w.])[1-9]\\d{0,5}(?![\\w.])");

  private Edges() {}

  /** The integers in some code, any of which may be the size of a tile. */
  public static Set<Integer> sizesIn(String code) {
    Set<Integer> sizes = new TreeSet<>();
    NUMBER
        .matcher(KernelSource.withoutComments(code))
        .results()
        .forEach(number -> sizes.add(Integer.parseInt(number.group())));
    return sizes;
  }

  /** Those on and beside each power of two, and the first and last multiples of each size. */
  public static NavigableSet<Integer> below(int limit, Set<Integer> sizes) {
    Stream<Integer> powers = Stream.iterate(1, power -> power <= limit, power -> 2 * power);
    Stream<Integer> multiples =
        sizes.stream()
            .filter(size -> size >= 3)
            .flatMap(size -> Stream.of(size, 2 * size, 3 * size, limit / size * size));
    NavigableSet<Integer> edges = new TreeSet<>();
    Stream.concat(powers, multiples)
        .flatMap(end -> Stream.of(end - 1, end, end + 1))
        .filter(length -> length > 0 && length < limit)
        .forEach(edges::add);
    return edges;
  }
}
