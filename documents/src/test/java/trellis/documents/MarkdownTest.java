package trellis.documents;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.documents.DocumentFormat.MARKDOWN;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.translate;

import java.util.Random;
import org.commonmark.parser.Parser;
import org.commonmark.renderer.html.HtmlRenderer;
import org.jsoup.Jsoup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MarkdownTest {
  static final String PAGE =
      """
      ---
      title: Getting started
      layout: page
      ---
      # Install {#install}

      > [!NOTE]
      > Run `make all` and
      > then **wait**, see [the guide](a_b.md "A tip") or [Manual].[^1]

      - [ ] Look at ![a cat](cat.png) on https://example.com/a_b\s\s
        Next $x_1$ <kbd>Ctrl</kbd> <span translate="no">Acme</span>

      | Name | Use  |
      |------|------|
      | `a`  | a\\|b |

      ```sh
      echo hello
      ```

      <div translate="no">

      As it is.

      </div>

      <p align="center">Hello</p>

      [^1]: A note.

      [Manual]: https://example.com
      """;

  @Test
  void onlyTheTextChanges() {
    assertEquals(
        PAGE.replace("Getting started", "\"GETTING STARTED\"")
            .replace("# Install", "# INSTALL")
            .replace(
                "Run `make all` and\n"
                    + "> then **wait**, see [the guide](a_b.md \"A tip\") or [Manual]",
                "RUN `make all` AND THEN **WAIT**, SEE [THE GUIDE](a_b.md \"A TIP\") OR"
                    + " [MANUAL][Manual]")
            .replace("Look at ![a cat](cat.png) on", "LOOK AT ![A CAT](cat.png) ON")
            .replace("Next", "NEXT")
            .replace("Name | Use", "NAME | USE")
            .replace("a\\|b", "A\\|B")
            .replace("Hello", "HELLO")
            .replace("A note", "A NOTE"),
        translate(MARKDOWN, PAGE, CAPITALS));
  }

  @ParameterizedTest
  @CsvSource({
    "a<g1> b </g1>c, a _b_ c",
    "Haus<g1>tür</g1>, Haus<em>tür</em>",
    "1. <g1>b</g1> snake_case * 2, 1\\. _b_ snake_case * 2",
  })
  void emphasisStaysEmphasis(String answer, String written) {
    assertEquals(written, translate(MARKDOWN, "a _b_ c", _ -> Translated.of(answer)));
  }

  @Test
  void whateverAModelWritesIsRenderedAsThatText() {
    var random = new Random(1);
    String[] bits = "a|b|1| | |*|_|`|[|]|(|)|<|>|&|amp;|#|-|+|=|!|\\|.|~|:".split("\\|", -1);
    for (int round = 0; round < 5000; round++) {
      String[] parts = new String[3];
      for (int i = 0; i < parts.length; i++) {
        var text = new StringBuilder();
        random.ints(random.nextInt(5), 0, bits.length).forEach(bit -> text.append(bits[bit]));
        parts[i] = text.toString();
      }
      String answer = parts[0] + "<g1>" + parts[1] + "</g1>" + parts[2];
      String source = round % 2 == 0 ? "a **b** c" : "a [b](x) c";
      String written = translate(MARKDOWN, source, _ -> Translated.of(answer));
      var page =
          Jsoup.parse(
              HtmlRenderer.builder().build().render(Parser.builder().build().parse(written)));
      assertEquals(String.join("", parts).replace(" ", ""), page.text().replace(" ", ""), written);
      if (!parts[1].isBlank()) {
        assertEquals(
            parts[1].replace(" ", ""), page.select("p > *").text().replace(" ", ""), written);
      }
    }
  }
}
