package trellis.kernels.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/**
 * CUDA C++ to compile. It sees {@code prelude.cuh}, and may include the back end's other headers.
 *
 * @param name the file name that compiler messages use
 * @param headers further headers by name, which hide built-in ones
 * @param awaitsInputs whether every kernel in it starts with {@code await_inputs()}, and so may be
 *     launched before its predecessor has ended
 */
public record KernelSource(
    String name,
    String text,
    Map<String, String> defines,
    Map<String, String> headers,
    boolean awaitsInputs) {
  private static final Pattern COMMENT = Pattern.compile("//[^\\n]*|/\\*.*?\\*/", Pattern.DOTALL);
  private static final Map<String, Optional<String>> RESOURCES = new ConcurrentHashMap<>();

  /** A user's source. */
  public static KernelSource of(String name, String text) {
    return new KernelSource(name, text, Map.of(), Map.of(), false);
  }

  /** A source that is a resource beside some class, and is treated as a user's. */
  public static KernelSource beside(Class<?> owner, String name) {
    return of(
        name,
        read(owner, name)
            .orElseThrow(() -> new IllegalArgumentException("no kernel file " + name)));
  }

  /** A user's code for a header, marked so that the compiler's messages name their file. */
  public static String located(String file, String code) {
    return "#line 1 \"" + file.replaceAll("[\"\\\\\\p{Cntrl}]", "_") + "\"\n" + code + "\n";
  }

  public static String withoutComments(String code) {
    return COMMENT.matcher(code).replaceAll(" ");
  }

  /** One of the back end's own files. */
  public static KernelSource builtIn(String name) {
    String text =
        resource(name).orElseThrow(() -> new IllegalArgumentException("no kernel file " + name));
    return new KernelSource(name, text, Map.of(), Map.of(), true);
  }

  /** This source with one more macro. */
  public KernelSource define(String macro, Object value) {
    return new KernelSource(
        name, text, with(defines, macro, value.toString()), headers, awaitsInputs);
  }

  /** This source with one more header. */
  public KernelSource header(String headerName, String headerText) {
    return new KernelSource(
        name, text, defines, with(headers, headerName, headerText), awaitsInputs);
  }

  private static Map<String, String> with(Map<String, String> map, String key, String value) {
    Map<String, String> larger = new TreeMap<>(map);
    larger.put(key, value);
    return larger;
  }

  public static Optional<String> resource(String name) {
    return RESOURCES.computeIfAbsent(name, _ -> read(KernelSource.class, name));
  }

  private static Optional<String> read(Class<?> owner, String name) {
    try (InputStream in = owner.getResourceAsStream(name)) {
      return in == null ? Optional.empty() : Optional.of(new String(in.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
