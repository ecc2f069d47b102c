package trellis.kernels.cuda.attention;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which hooks a user's file has. This reads only its top-level declarations, and no more C++ than
 * that takes. If it errs, the compiler will say.
 */
public final class AttentionCode {
  /** The functions that define what attention computes. */
  public enum Hook {
    SCORE("Score score(Score s, Pair at)", "Pair"),
    VISIBLE("bool visible(Pair at)", "Pair"),
    WEIGHT("Score weight(Score s, Pair at)", "Pair"),
    SINK("Score sink(Pair at)", "Pair"),
    KEEP("float keep(Pair at)", "Pair"),
    QUERY("Score query(Features x, int column, Token at)", "Token"),
    KEY("Score key(Features x, int column, Token at)", "Token");

    private final String signature;
    private final String lastType;

    Hook(String signature, String lastType) {
      this.signature = signature;
      this.lastType = lastType;
    }

    String function() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** With more, a kernel that computes something else would pass. */
  public static final double MAX_TOLERANCE = 0.2;

  private static final String STEP = "void step(const Past& past)";
  private static final Pattern NOT_CODE =
      Pattern.compile(
          "//[^\\n]*+|/\\*.*?(?:\\*/|\\z)|\"[^\"\\\\\\n]*+(?:\\\\.[^\"\\\\\\n]*+)*+\"|'\\\\?.'",
          Pattern.DOTALL);
  private static final Pattern WORD = Pattern.compile("\\b[A-Za-z_]\\w*+");
  private static final Pattern DECLARED = Pattern.compile("\\b(\\w++)\\s*+[(=\\[{;,:]");
  private static final Pattern FUNCTION = Pattern.compile("\\b(\\w++)\\s*+\\(([^()]*+)\\)\\s*+\\{");
  private static final Pattern MACRO = Pattern.compile("\\s*#\\s*(define|include)\\s*(\\w*)");

  private final String code;

  /** The code with spaces in place of its comments and literals. */
  private final String bare;

  private final Set<Hook> hooks = EnumSet.noneOf(Hook.class);

  AttentionCode(String code) {
    this.code = code;
    bare = NOT_CODE.matcher(code).replaceAll(found -> blank(found.group()));
    for (Hook hook : Hook.values()) {
      // A kernel's own helpers may have these names.
      boolean mayBeUntyped = (hook == Hook.SCORE || hook == Hook.VISIBLE) && !isKernel();
      if (mayBeUntyped ? defines(hook.function()) : defines(hook.function(), hook.lastType)) {
        hooks.add(hook);
      }
    }
  }

  /** As many spaces, but for the line ends. */
  private static String blank(String text) {
    StringBuilder spaces = new StringBuilder();
    text.chars().forEach(c -> spaces.append(c == '\n' ? '\n' : ' '));
    return spaces.toString();
  }

  public Set<Hook> hooks() {
    return EnumSet.copyOf(hooks);
  }

  /** Whether it has a forward pass of its own. */
  public boolean isKernel() {
    return defines("forward");
  }

  public boolean hasBackward() {
    return defines("backward");
  }

  /** Whether its passes take tensor maps, as a last parameter. */
  public boolean takesMaps() {
    return defines("forward", "Maps");
  }

  public boolean hasStep() {
    return isKernel() && defines("step", "Past");
  }

  public boolean changesRows() {
    return hooks.contains(Hook.QUERY) || hooks.contains(Hook.KEY);
  }

  boolean hasParameters() {
    return !hooks.isEmpty() && has("\\bPARAMETERS\\b") && has("\\.\\s*parameter\\s*\\(");
  }

  /** Whether the hooks read the tokens' data. */
  public boolean readsData() {
    return !hooks.isEmpty() && has("\\.\\s*of_(query|key|token)\\s*\\(");
  }

  /** Whether a kernel was written for values that may be narrower than keys. */
  public boolean knowsValueSize() {
    return has("\\bVALUE_SIZE\\b");
  }

  boolean isRandom() {
    return hooks.contains(Hook.KEEP) || (!hooks.isEmpty() && has("\\.\\s*random\\s*\\("));
  }

  /** The relative error that a kernel asks to be allowed, or 0. The first definition counts. */
  public double tolerance() {
    Matcher found =
        Pattern.compile("#\\s*define\\s+TOLERANCE\\s+(\\d*\\.?\\d+(?:[eE]-?\\d+)?)").matcher(bare);
    return isKernel() && found.find()
        ? Math.min(MAX_TOLERANCE, Double.parseDouble(found.group(1)))
        : 0;
  }

  private boolean defines(String function) {
    return has("\\w\\s+" + function + "\\s*\\(");
  }

  private boolean defines(String function, String type) {
    return has("\\w\\s+" + function + "\\s*\\([^()]*\\b" + type + "\\b[^()]*\\)")
        && !has("\\b(struct|class)\\s+" + type + "\\b");
  }

  private boolean has(String pattern) {
    return Pattern.compile(pattern).matcher(bare).find();
  }

  /** Why something that looks like a hook would never be called, if anything would not. */
  public Optional<String> ignoredHook() {
    if (hooks.contains(Hook.WEIGHT) && hooks.contains(Hook.SINK)) {
      return Optional.of("sink would be ignored, since weight replaces the softmax");
    }
    if (!isKernel() && (hasBackward() || defines("step", "Past"))) {
      return Optional.of("backward and step would be ignored, since there is no forward");
    }
    Map<String, String> signatures = new HashMap<>(Map.of("step", STEP));
    Arrays.stream(Hook.values()).forEach(hook -> signatures.put(hook.function(), hook.signature));
    Set<String> inUse = new HashSet<>(hasStep() ? Set.of("step") : Set.of());
    hooks.forEach(hook -> inUse.add(hook.function()));
    for (Declaration declaration : declarations()) {
      String text = declaration.in(bare);
      Matcher function = FUNCTION.matcher(text).region(0, text.indexOf('{') + 1);
      if (!function.find() || inUse.contains(function.group(1))) {
        continue;
      }
      String name = function.group(1);
      if ((signatures.containsKey(name)
              || function.group(2).matches("(?s).*\\b(Pair|Token|Past)\\b.*"))
          && Pattern.compile("\\b" + name + "\\s*[(<]").matcher(bare).results().count() == 1) {
        return Optional.of(
            name
                + " would be ignored: "
                + (signatures.containsKey(name)
                    ? "a hook is declared as '" + signatures.get(name) + "', with Trellis's types"
                    : "nothing calls it, and the hooks are score, visible, weight, sink, keep,"
                        + " query, key and step"));
      }
    }
    return Optional.empty();
  }

  /**
   * The hooks and whatever they use, on their own lines. A kernel's other names would clash with
   * those of the built-in kernels that the hooks are compiled into.
   */
  String definition() {
    if (!isKernel()) {
      return code;
    }
    List<Declaration> all = declarations();
    Map<String, List<Declaration>> byName = new HashMap<>();
    for (Declaration declaration : all) {
      for (String name : namesIn(declaration.in(bare))) {
        byName.computeIfAbsent(name, _ -> new ArrayList<>()).add(declaration);
      }
    }
    // Conditions are declared under no name, and all stay.
    Deque<String> wanted = new ArrayDeque<>(List.of("", "PARAMETERS", "TOKEN_DATA"));
    hooks.forEach(hook -> wanted.add(hook.function()));
    Set<Declaration> kept = new HashSet<>();
    while (!wanted.isEmpty()) {
      List<Declaration> found = byName.remove(wanted.pop());
      for (Declaration declaration : found == null ? List.<Declaration>of() : found) {
        String text = declaration.in(bare);
        if (kept.add(declaration) && !text.matches("\\s*#\\s*ifndef[^\\n]*")) {
          WORD.matcher(text).results().forEach(word -> wanted.add(word.group()));
        }
      }
    }
    StringBuilder definition = new StringBuilder();
    all.forEach(
        part -> definition.append(kept.contains(part) ? part.in(code) : blank(part.in(code))));
    return definition.toString();
  }

  private static List<String> namesIn(String declaration) {
    if (declaration.stripLeading().startsWith("#")) {
      Matcher macro = MACRO.matcher(declaration);
      return !macro.lookingAt()
          ? List.of("")
          : macro.group(1).equals("define") ? List.of(macro.group(2)) : List.of();
    }
    StringBuilder outer = new StringBuilder();
    int depth = 0;
    boolean inValue = false;
    for (int i = 0; i < declaration.length(); i++) {
      char c = declaration.charAt(i);
      inValue &= depth > 0 || c != ',';
      if (depth == 0 && !inValue) {
        outer.append(c);
      }
      inValue |= depth == 0 && c == '=';
      depth += "([{".indexOf(c) >= 0 ? 1 : ")]}".indexOf(c) >= 0 ? -1 : 0;
    }
    return DECLARED.matcher(outer).results().map(name -> name.group(1)).toList();
  }

  /** A directive or a declaration, with the space before it. */
  private record Declaration(int start, int end) {
    String in(String text) {
      return text.substring(start, end);
    }
  }

  private List<Declaration> declarations() {
    List<Declaration> found = new ArrayList<>();
    Matcher listGoesOn = Pattern.compile("\\s*+[;,)]").matcher(bare);
    boolean isEmpty = true;
    boolean isDirective = false;
    for (int i = 0, start = 0, depth = 0; i < bare.length(); i++) {
      char c = bare.charAt(i);
      isDirective |= isEmpty && c == '#';
      isEmpty &= Character.isWhitespace(c);
      depth += isDirective ? 0 : c == '{' ? 1 : c == '}' ? -1 : 0;
      boolean ends =
          i + 1 == bare.length()
              || (isDirective
                  ? bare.charAt(i + 1) == '\n' && c != '\\'
                  : depth == 0
                      && (c == ';'
                          || (c == '}' && !listGoesOn.region(i + 1, bare.length()).lookingAt())));
      if (ends) {
        found.add(new Declaration(start, i + 1));
        start = i + 1;
        isEmpty = true;
        isDirective = false;
      }
    }
    return found;
  }
}
