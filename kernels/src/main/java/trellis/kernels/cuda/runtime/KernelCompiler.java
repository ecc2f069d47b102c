package trellis.kernels.cuda.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import trellis.kernels.DataType;
import trellis.kernels.cuda.KernelSource;
import trellis.kernels.cuda.foreign.Nvrtc;

/** Compiles sources with NVRTC, and caches the results by source, options and device. */
public final class KernelCompiler {
  private static final String PRELUDE = "prelude.cuh";
  private static final String REPORT = ", its report";
  private static final Pattern INCLUDE = Pattern.compile("#\\s*include\\s*\"([\\w-]+\\.cuh)\"");

  /** A source did not compile. The message is the compiler's, with file names and lines. */
  public static final class Failure extends RuntimeException {
    Failure(String log) {
      super(log.strip());
    }
  }

  private final Nvrtc nvrtc;
  private final Card card;
  private final DataType precision;
  private final DiskCache cache;

  public KernelCompiler(Card card, DataType precision, DiskCache cache) {
    this.nvrtc = new Nvrtc(card.driverMajor(), card.capability());
    this.card = card;
    this.precision = precision;
    this.cache = cache;
  }

  /** NVRTC's version, such as "13.0". */
  public String version() {
    return nvrtc.version();
  }

  /** What ptxas says of each kernel's registers, shared memory and spills on some architecture. */
  public String resourceReport(KernelSource source, int capability) {
    return run(source, headers(source), options(source, capability)).log();
  }

  /** The same on this card, from when the source was compiled. */
  public String report(KernelSource source) {
    return cache
        .read(key(source) + REPORT)
        .map(text -> new String(text, UTF_8))
        .orElseGet(() -> compileAndKeep(source).log());
  }

  /** The source as PTX, in which each instruction names its file and line. */
  public String ptx(KernelSource source) {
    List<String> options = options(source, card.capability());
    options.add("--generate-line-info");
    return nvrtc.ptx(source.name(), source.text(), headers(source), options);
  }

  /** The text of a source and of all that it includes, by name. */
  public Map<String, String> files(KernelSource source) {
    Map<String, String> files = headers(source);
    files.put(source.name(), source.text());
    return files;
  }

  byte[] image(KernelSource source) {
    return cache.read(key(source)).orElseGet(() -> compileAndKeep(source).image());
  }

  private Nvrtc.Output compileAndKeep(KernelSource source) {
    Nvrtc.Output output = run(source, headers(source), options(source, card.capability()));
    cache.write(key(source), output.image());
    cache.write(key(source) + REPORT, output.log().getBytes(UTF_8));
    return output;
  }

  private String key(KernelSource source) {
    List<String> options = options(source, card.capability());
    return List.of(card.name(), version(), options, headers(source), source.text()).toString();
  }

  private Nvrtc.Output run(KernelSource source, Map<String, String> headers, List<String> options) {
    options.add("--ptxas-options=-v");
    if (!version().startsWith("12.") || version().equals("12.9")) {
      options.add("--no-cache"); // A result from NVRTC's own cache comes with no report.
    }
    Nvrtc.Output output = nvrtc.compile(source.name(), source.text(), headers, options);
    if (output.image().length == 0) {
      throw new Failure(output.log());
    }
    return output;
  }

  private List<String> options(KernelSource source, int capability) {
    List<String> options = new ArrayList<>();
    // Only sm_90a has wgmma and setmaxnreg. Every card of capability 9.0 runs it.
    options.add("-arch=sm_" + capability + (capability == 90 ? "a" : ""));
    options.add("-std=c++17");
    options.add("-default-device");
    options.add("--pre-include=" + PRELUDE);
    options.add(
        switch (precision) {
          case BF16 -> "-DREAL_IS_BF16=1";
          case F32 -> "-DREAL_IS_BF16=0";
          default -> throw new IllegalArgumentException("kernels cannot compute in " + precision);
        });
    source.defines().forEach((macro, value) -> options.add("-D" + macro + "=" + value));
    return options;
  }

  private static Map<String, String> headers(KernelSource source) {
    Map<String, String> found = new TreeMap<>();
    collect("#include \"" + PRELUDE + "\"\n" + source.text(), source, found);
    return found;
  }

  private static void collect(String text, KernelSource source, Map<String, String> found) {
    for (Matcher include = INCLUDE.matcher(text); include.find(); ) {
      String name = include.group(1);
      Optional<String> header =
          Optional.ofNullable(source.headers().get(name)).or(() -> KernelSource.resource(name));
      if (header.isPresent() && found.put(name, header.get()) == null) {
        collect(header.get(), source, found);
      }
    }
  }
}
