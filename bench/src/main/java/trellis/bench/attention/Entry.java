package trellis.bench.attention;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.attention.AttentionVariant.Kind;
import trellis.text.InputException;

/** One competitor: a variant, with values for some of its macros. */
public record Entry(AttentionVariant variant, Map<String, Integer> settings) {
  private static final Pattern SWEEP =
      Pattern.compile("[A-Za-z_]\\w*=-?\\d{1,9}(,-?\\d{1,9}){0,63}");
  private static final int MAX_COMBINATIONS = 64;

  public Entry {
    settings = new TreeMap<>(settings);
  }

  /** An entry for each combination of values, given sweeps such as {@code BLOCK=16,32,64}. */
  public static List<Entry> sweep(AttentionVariant variant, List<String> sweeps) {
    List<Entry> entries = List.of(new Entry(variant, Map.of()));
    for (String sweep : sweeps) {
      if (!SWEEP.matcher(sweep).matches()) {
        throw new InputException(
            "a sweep is a macro and integers, as in BLOCK=16,32, not " + sweep);
      }
      List<String> words = List.of(sweep.split("[=,]", -1));
      requireMacro(variant, words.getFirst());
      List<Entry> more = new ArrayList<>();
      for (Entry entry : entries) {
        for (String value : words.subList(1, words.size())) {
          Map<String, Integer> settings = new TreeMap<>(entry.settings());
          settings.put(words.getFirst(), Integer.parseInt(value));
          more.add(new Entry(variant, settings));
        }
      }
      entries = more.stream().distinct().toList();
      if (entries.size() > MAX_COMBINATIONS) {
        throw new InputException("sweeps may make at most " + MAX_COMBINATIONS + " combinations");
      }
    }
    return entries;
  }

  // Otherwise every value would time the same code.
  private static void requireMacro(AttentionVariant variant, String macro) {
    String code = variant.code();
    if (code == null) {
      List<String> macros = variant.tunableMacros();
      if (!macros.contains(macro)) {
        throw new InputException(
            "%s has no setting %s; %s"
                .formatted(
                    variant.name(),
                    macro,
                    macros.isEmpty()
                        ? "short, tensor-core and hopper have some"
                        : "it has " + String.join(", ", macros)));
      }
    } else if (!has(code, "\\b" + macro + "\\b")) {
      throw new InputException(variant.name() + " never uses " + macro);
    } else if (has(code, "#\\s*define\\s+" + macro + "\\b")
        && !has(code, "(ifndef|defined)[\\s(]+" + macro + "\\b")) {
      throw new InputException(
          variant.name() + " defines " + macro + " itself: put that inside #ifndef " + macro);
    }
  }

  private static boolean has(String code, String pattern) {
    return Pattern.compile(pattern).matcher(code).find();
  }

  /** This entry, allowed some relative error if it is a whole kernel. */
  public Entry withTolerance(double tolerance) {
    return variant.kind() == Kind.KERNEL
        ? new Entry(variant.withTolerance(tolerance), settings)
        : this;
  }

  /** Those of some shapes for which the variant has a kernel. */
  List<Shape> taken(List<Shape> shapes) {
    return shapes.stream().filter(shape -> variant.takes(shape.headSize())).toList();
  }

  /** Such as {@code my.cu BLOCK=32}. */
  String label() {
    return variant.name()
        + settings.entrySet().stream().map(setting -> " " + setting).collect(Collectors.joining());
  }

  /** Of the built-in variants, only the standard one is credited with the step that all share. */
  boolean hasStep() {
    return variant.equals(AttentionVariant.STANDARD) || variant.contents().hasStep();
  }

  boolean hasBackward() {
    return variant.kind() != Kind.KERNEL || variant.contents().hasBackward();
  }
}
