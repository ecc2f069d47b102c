package trellis.cli.terminal;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;

/** Makes a failed write unchecked: {@code PrintWriter} would swallow it, and lose the results. */
final class ResultStream extends OutputStream {
  /** The reader of standard output has gone, as {@code head} does once it has its lines. */
  static final class ClosedPipe extends RuntimeException {}

  private final OutputStream out;
  private final String name;

  ResultStream(OutputStream out, String name) {
    this.out = out;
    this.name = name;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    try {
      out.write(bytes, offset, length);
      out.flush();
    } catch (IOException e) {
      if ("Broken pipe".equals(e.getMessage())) {
        throw new ClosedPipe();
      }
      throw new UncheckedIOException(new IOException(name + ": " + e.getMessage(), e));
    }
  }
}
