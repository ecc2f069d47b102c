package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetEncoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.ByteOrderMark;
import org.jspecify.annotations.Nullable;
import trellis.text.InputException;

/**
 * How a file's text is stored: as its byte-order mark says, or its own declaration, or in UTF-8.
 */
record Encoding(Charset charset, boolean marked) {
  static final Encoding PLAIN = new Encoding(UTF_8, false);

  private static final int DECLARATION_BYTES = 1 << 16;

  /** The first group of {@code declaration} is a character set's name. */
  static Encoding of(byte[] bytes, String name, @Nullable Pattern declaration) {
    String start = new String(bytes, 0, Math.min(bytes.length, DECLARATION_BYTES), ISO_8859_1);
    var mark =
        Stream.of(
                ByteOrderMark.UTF_32LE,
                ByteOrderMark.UTF_32BE,
                ByteOrderMark.UTF_16LE,
                ByteOrderMark.UTF_16BE,
                ByteOrderMark.UTF_8)
            .filter(known -> start.startsWith(new String(known.getBytes(), ISO_8859_1)))
            .findFirst();
    if (mark.isPresent()) {
      return new Encoding(Charset.forName(mark.get().getCharsetName()), true);
    }
    Matcher declared = declaration == null ? null : declaration.matcher(start);
    if (declared == null || !declared.find()) {
      return PLAIN;
    }
    Charset charset = Charset.forName(declared.group(1), null);
    if (charset == null || !charset.canEncode()) {
      throw new InputException(name + ": its encoding, " + declared.group(1) + ", is unknown");
    }
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return charset.name().startsWith("UTF") ? PLAIN : new Encoding(charset, false);
  }

  Rewrite read(DocumentTexts job, String name, byte[] bytes) {
    var decoder = charset.newDecoder();
    var text = CharBuffer.allocate((int) (bytes.length * (double) decoder.maxCharsPerByte()) + 1);
    boolean damaged = decoder.decode(ByteBuffer.wrap(bytes), text, true).isError();
    String decoded = text.flip().toString();
    var file = new Rewrite(job, name, decoded.substring(decoded.startsWith("\uFEFF") ? 1 : 0));
    int nul = file.text.indexOf(0);
    if (nul >= 0) {
      throw file.fault(
          nul, "this is not text, or is UTF-16 with no byte-order mark; save it as UTF-8");
    }
    if (damaged) {
      throw file.fault(file.text.length(), "this is not valid " + charset + "; save it as UTF-8");
    }
    return file;
  }

  /** Only XML and HTML stay in an encoding that lacks characters, and both can refer to them. */
  void write(Rewrite file, OutputStream out) throws IOException {
    Writer writer = new BufferedWriter(new OutputStreamWriter(out, charset), 1 << 16);
    if (marked) {
      writer.write(0xFEFF);
    }
    if (charset.name().startsWith("UTF")) {
      file.writeTo(writer);
    } else {
      var text = new StringBuilder();
      file.writeTo(text);
      CharsetEncoder encoder = charset.newEncoder();
      for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
        int c = text.codePointAt(at);
        String letter = Character.toString(c);
        writer.write(c < 0x80 || encoder.canEncode(letter) ? letter : "&#" + c + ";");
      }
    }
    writer.flush();
  }
}
