package trellis.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_32;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.apache.commons.io.input.ReaderInputStream;
import org.jspecify.annotations.Nullable;

/**
 * A text's bytes in UTF-8, however it was saved. Its first bytes, and never its name, say whether
 * it is compressed, and whether it is in UTF-16. Nothing is read until the first call.
 */
final class TextBytes implements AutoCloseable {
  /** Each signature in full, so that no text is taken for one. */
  private static final Map<String, String> COMPRESSIONS =
      Map.of(
          "1f8b.*", CompressorStreamFactory.GZIP,
          "425a683.(314159265359|177245385090)", CompressorStreamFactory.BZIP2,
          "fd377a585a00.*", CompressorStreamFactory.XZ,
          "(28b52ffd|502a4d18).*", CompressorStreamFactory.ZSTANDARD);

  private static final int SIGNATURE_BYTES = 10;

  /** Several times what {@code xz -9} needs. */
  private static final int DECOMPRESSOR_KIB = 1 << 20;

  private final String name;
  private InputStream in;
  private boolean mayPause;
  private boolean opened;
  private @Nullable String compression;
  private Charset charset = UTF_8;

  /** Reads a stream, which {@code mayPause} if a person or another program writes it. */
  TextBytes(InputStream in, String name, boolean mayPause) {
    this.in = in;
    this.name = name;
    this.mayPause = mayPause;
  }

  static TextBytes open(Path file) {
    String name = file.toString();
    if (Files.isDirectory(file)) {
      throw new InputException(name + ": is a folder, not a file");
    }
    try {
      return new TextBytes(Files.newInputStream(file), name, !Files.isRegularFile(file));
    } catch (NoSuchFileException e) {
      throw new InputException(name + ": no such file");
    } catch (AccessDeniedException e) {
      throw new InputException(name + ": permission denied");
    } catch (IOException e) {
      throw new UncheckedIOException(name + ": " + e.getMessage(), e);
    }
  }

  String name() {
    return name;
  }

  /** Whether a read might have to wait for the writer. */
  boolean wouldWait() {
    try {
      return mayPause && in.available() <= 0;
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** As {@link InputStream#read(byte[], int, int)}. */
  int read(byte[] into, int offset, int length) {
    try {
      if (!opened) {
        opened = true;
        unwrap();
      }
      return in.read(into, offset, length);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** The same bytes, for a library that wants a stream. */
  InputStream stream() {
    return new InputStream() {
      @Override
      public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
      }

      @Override
      public int read(byte[] into, int offset, int length) {
        return TextBytes.this.read(into, offset, length);
      }
    };
  }

  private void unwrap() throws IOException {
    String signature = peek();
    for (var known : COMPRESSIONS.entrySet()) {
      if (signature.matches(known.getKey())) {
        decompress(known.getValue());
        signature = peek();
        break;
      }
    }
    if (signature.startsWith("504b0304")) {
      throw new InputException(name + ": is a zip archive or an office document; save it as text");
    }
    if (signature.startsWith("fffe0000") || signature.startsWith("0000feff")) {
      transcode(UTF_32);
    } else if (signature.startsWith("fffe") || signature.startsWith("feff")) {
      transcode(UTF_16);
    }
  }

  /** The first bytes, in hexadecimal. They end with a line, so that a typed one is not held up. */
  private String peek() throws IOException {
    var start =
        new PushbackInputStream(in, SIGNATURE_BYTES) {
          @Override
          public int read(byte[] into, int offset, int length) throws IOException {
            // What was pushed back comes alone, since a read for more could wait.
            int held = buf.length - pos;
            return super.read(into, offset, held > 0 ? Math.min(held, length) : length);
          }
        };
    in = start;
    byte[] bytes = new byte[SIGNATURE_BYTES];
    int count = 0;
    for (int last = 0; count < bytes.length && last != '\n' && (last = start.read()) >= 0; ) {
      bytes[count++] = (byte) last;
    }
    start.unread(bytes, 0, count);
    return HexFormat.of().formatHex(bytes, 0, count);
  }

  private void decompress(String format) throws IOException {
    compression = format;
    mayPause = false;
    InputStream packed = new BufferedInputStream(in, 1 << 16);
    if (format.equals(CompressorStreamFactory.ZSTANDARD)) {
      packed = withLastByteAlone(packed);
    }
    try {
      in =
          new CompressorStreamFactory(/* decompressUntilEof= */ true, DECOMPRESSOR_KIB)
              .createCompressorInputStream(format, packed);
    } catch (LinkageError e) {
      throw new InputException(
          name + ": the library for " + format + " cannot load; is the temporary folder noexec?");
    }
  }

  /** zstd-jni overlooks a frame that is cut short if it came in one read with a whole frame. */
  private static InputStream withLastByteAlone(InputStream packed) {
    return new PushbackInputStream(packed) {
      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        int count = super.read(into, offset, length);
        if (count > 1) {
          unread(into[offset + --count]);
        }
        return count;
      }
    };
  }

  private void transcode(Charset from) throws IOException {
    charset = from;
    mayPause = false;
    var text = new InputStreamReader(in, from.newDecoder());
    in = ReaderInputStream.builder().setReader(text).setCharset(UTF_8).get();
  }

  private RuntimeException failure(IOException cause) {
    if (cause instanceof CharacterCodingException) {
      return new InputException(name + ": starts as " + charset + ", but is not valid " + charset);
    }
    if (compression == null) {
      return new UncheckedIOException(name + ": " + cause.getMessage(), cause);
    }
    String reason =
        cause instanceof EOFException ? "it ends early" : Objects.toString(cause.getMessage());
    return new InputException(
        "%s: the %s data is damaged or cut short (%s)".formatted(name, compression, reason));
  }

  @Override
  public void close() {
    try {
      in.close();
    } catch (IOException e) {
      throw failure(e);
    }
  }
}
