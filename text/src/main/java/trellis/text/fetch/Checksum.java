package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/**
 * What a file must hold.
 *
 * @param algorithm such as {@code SHA-256}
 * @param maxBytes a size past which the file is surely wrong, so that a server cannot fill the disk
 * @param preamble what is digested before the file, as Git has it
 */
public record Checksum(String algorithm, String hex, long maxBytes, String preamble) {
  public Checksum(String algorithm, String hex, long maxBytes) {
    this(algorithm, hex, maxBytes, "");
  }

  /** Whether a path is a file that has it. */
  boolean holdsFor(Path file) throws IOException {
    if (!Files.isRegularFile(file)) {
      return false;
    }
    try (InputStream in = Files.newInputStream(file)) {
      return copy(in, OutputStream.nullOutputStream());
    }
  }

  /** Copies a stream, and says whether it was the right one. */
  boolean copy(InputStream in, OutputStream out) throws IOException {
    MessageDigest digest;
    try {
      digest = MessageDigest.getInstance(algorithm);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalArgumentException(e);
    }
    digest.update(preamble.getBytes(UTF_8));
    byte[] buffer = new byte[1 << 16];
    long total = 0;
    for (int count; (count = in.read(buffer)) >= 0; ) {
      total += count;
      if (total > maxBytes) {
        return false;
      }
      digest.update(buffer, 0, count);
      out.write(buffer, 0, count);
    }
    return HexFormat.of().formatHex(digest.digest()).equalsIgnoreCase(hex);
  }
}
