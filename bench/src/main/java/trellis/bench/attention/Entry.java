package trellis.bench.attention;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import trellis.kernels.cuda.attention.AttentionCode;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.attention.AttentionVariant.Kind;
import trellis.text.InputException;

/** One competitor: a variant, with values for some of its macros. */
public record Entry(AttentionVariant variant, Map<String, Integer> settings) {
  private static final Pattern SWEEP =
      Pattern.compile("[A-Za-z_]\\w*=-?\\d{1,9}(,-?\\d{1,9}){0,63}");
  private static final int MAX_COMBINATIONS = 64;

  /** That of the example {@code sliding-window}. */
  private static final int DEFAULT_WINDOW = 8;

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

  /** Why the variant has no kernel for a shape, if it has none. */
  Optional<String> whyNot(Shape shape) {
    HeadShape heads = shape.heads();
    AttentionCode code = variant.contents();
    boolean isKernel = variant.kind() == Kind.KERNEL;
    boolean isHopper = variant.kind() == Kind.BUILT_IN && variant.name().startsWith("hopper");
    String reason = null;
    if (!variant.takes(heads.size())) {
      reason = "it needs heads of " + (variant.takes(64) ? "64 or 128" : "128");
    } else if (heads.valueSize() < heads.size() && (isKernel ? !code.knowsValueSize() : isHopper)) {
      reason =
          "it needs values as wide as the keys" + (isKernel ? ", or must read VALUE_SIZE" : "");
    } else if (shape.features().blocks() > 0 && isKernel) {
      reason = "a whole kernel takes no lists of blocks";
    } else if (shape.features().decodes() && code.readsData()) {
      reason = "a step has no tokens' data";
    } else if (shape.features().decodes() && !hasStep() && code.hooks().isEmpty()) {
      reason = "it has no step to decode with";
    }
    return Optional.ofNullable(reason).map(why -> why + ", so it cannot run " + shape);
  }

  /** What it computes: as the peers' script names that, or else by its own label. */
  String function() {
    return switch (variant.comesWithTrellis() ? variant.name() : "") {
      case "sliding-window" -> "window:" + settings.getOrDefault("WINDOW", DEFAULT_WINDOW);
      case "alibi", "documents" -> variant.name();
      default -> variant.contents().hooks().isEmpty() ? Result.STANDARD : label();
    };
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
