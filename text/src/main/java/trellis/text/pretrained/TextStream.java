package trellis.text.pretrained;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;

/**
 * Decodes an output as it grows. A character whose bytes are spread over several tokens comes with
 * the last of them, and bytes that form no character give U+FFFD. For one thread.
 */
public final class TextStream {
  private final PretrainedTokenizer tokenizer;
  private final CharsetDecoder decoder =
      UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
  private ByteBuffer pending = ByteBuffer.allocate(0);
  private int spacesToDrop;

  TextStream(PretrainedTokenizer tokenizer, int spacesToDrop) {
    this.tokenizer = tokenizer;
    this.spacesToDrop = spacesToDrop;
  }

  /** The text that one more token completes, which may be empty. */
  public String add(int id) {
    byte[] bytes = tokenizer.bytes(id);
    int from = spacesToDrop > 0 && bytes.length > 0 && bytes[0] == ' ' ? 1 : 0;
    spacesToDrop = from < bytes.length ? 0 : spacesToDrop - from;
    pending =
        ByteBuffer.allocate(pending.remaining() + bytes.length)
            .put(pending)
            .put(bytes, from, bytes.length - from)
            .flip();
    return decode(false);
  }

  /** What was held back. Nothing may be added afterwards. */
  public String finish() {
    return decode(true);
  }

  private String decode(boolean last) {
    CharBuffer text = CharBuffer.allocate(pending.remaining());
    decoder.decode(pending, text, last);
    return text.flip().toString();
  }
}
