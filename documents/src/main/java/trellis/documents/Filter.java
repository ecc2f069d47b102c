package trellis.documents;

import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads one format: it asks the job for translations, and returns what writes them. */
interface Filter {
  /** Writes the translated file, once the job has its answers. */
  interface Output {
    void write(OutputStream out) throws IOException;
  }

  Output read(DocumentTexts job, String name, byte[] bytes);

  /** For a format that is one text, and is written in the encoding that it came in. */
  static Filter ofText(@Nullable Pattern declaration, Consumer<Rewrite> findText) {
    return (job, name, bytes) -> {
      Encoding encoding = Encoding.of(bytes, name, declaration);
      Rewrite file = encoding.read(job, name, bytes);
      findText.accept(file);
      return out -> encoding.write(file, out);
    };
  }
}
