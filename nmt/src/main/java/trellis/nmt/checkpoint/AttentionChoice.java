package trellis.nmt.checkpoint;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import trellis.kernels.Attention;
import trellis.kernels.Device;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.kernels.cuda.attention.AttentionVariant.Kind;
import trellis.nmt.model.AttentionSites;
import trellis.nmt.shape.ModelShape;
import trellis.text.InputException;
import trellis.text.LineReader;

/**
 * The variant of attention that a run trains with, and where. The run keeps its code. A whole
 * kernel with no definition of its own must have passed the attention lab's check, since search
 * uses the built-in ones instead.
 */
public record AttentionChoice(AttentionVariant variant, List<Site> sites) {
  private static final int MAX_CODE = 1 << 20;

  /** The self-attention of the encoders and of the decoder, and the decoder's to the encoders. */
  public enum Site {
    ENCODER,
    DECODER,
    CROSS
  }

  /** No sites means self-attention alone for code with hooks, and otherwise all. */
  public AttentionChoice {
    if (sites.isEmpty()) {
      sites =
          !variant.contents().hooks().isEmpty()
              ? List.of(Site.ENCODER, Site.DECODER)
              : List.of(Site.values());
    }
    sites = sites.stream().distinct().sorted().toList();
  }

  /** A built-in variant, or the one in a file. */
  public static AttentionVariant find(String nameOrFile) {
    Optional<AttentionVariant> builtIn = AttentionVariant.named(nameOrFile);
    if (builtIn.isPresent()) {
      return builtIn.get();
    }
    Path file = Path.of(nameOrFile);
    if (!nameOrFile.endsWith(".cu") && !Files.isRegularFile(file)) {
      throw new InputException(
          "there is no attention '%s': give a .cu file, or one of standard, %s, %s"
              .formatted(
                  nameOrFile,
                  String.join(", ", AttentionVariant.LADDER),
                  String.join(", ", AttentionVariant.EXAMPLES)));
    }
    var variant = new AttentionVariant(String.valueOf(file.getFileName()), readCode(file));
    Optional<String> ignored = variant.contents().ignoredHook();
    if (ignored.isPresent()) {
      throw new InputException(file + ": " + ignored.get());
    }
    if (variant.kind() == Kind.UNKNOWN) {
      throw new InputException(
          file
              + " defines none of forward and the hooks; 'trellis bench attention --new FILE'"
              + " writes an example");
    }
    return variant;
  }

  /** The text of a kernel's file. */
  public static String readCode(Path file) {
    StringBuilder code = new StringBuilder();
    try (LineReader lines = LineReader.open(file)) {
      for (String line = lines.next(); line != null; line = lines.next()) {
        if (line.indexOf(0) >= 0) {
          throw lines.error("CUDA C++ cannot hold a NUL character");
        }
        if (code.append(line).append('\n').length() > MAX_CODE) {
          throw lines.error("a kernel's file may have at most 1 MB");
        }
      }
    }
    return code.toString();
  }

  /** Whether a model that was trained so needs the variant to compute the same function. */
  public boolean hasOwnDefinition() {
    return variant.hasOwnDefinition();
  }

  public AttentionSites on(Device device, ModelShape shape) {
    Attention chosen = variant.on(device, shape.decoder().attention().headSize(), Map.of());
    return new AttentionSites(
        sites.contains(Site.ENCODER) ? chosen : device.attention(),
        sites.contains(Site.DECODER) ? chosen : device.attention(),
        sites.contains(Site.CROSS) ? chosen : device.attention());
  }
}
