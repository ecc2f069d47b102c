package trellis.documents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.documents.DocumentFormat.HTML;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.texts;
import static trellis.documents.Translators.translate;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HtmlTest {
  static final String PAGE =
      """
      <!doctype html>
      <html lang=en><title>A &amp; b</title>
      <meta name="description" content='On it'>
      <script>var text = "<p>no";</script>
      <ul>
        <li> <a href="/">Home</a>
        <li>Run <code>make all</code> and
          then <B title=tip>wait</B>.<img alt="A cat" src=cat.png>
      </ul>
      <p translate="no">Acme <i translate="yes">says</i></p><pre>as is</pre>
      <p>Jo Doe<br>Main Street and<br>
      more {{ user.name }}{% if a > b %}or <q lang="fr">non</q></p></div>
      """;

  @Test
  void onlyTheTextChanges() {
    assertEquals(
        """
        <!doctype html>
        <html lang=de><title>A &amp; B</title>
        <meta name="description" content='ON IT'>
        <script>var text = "<p>no";</script>
        <ul>
          <li> <a href="/">HOME</a>
          <li>RUN <code>make all</code> AND THEN <B title="TIP">WAIT</B>.<img alt="A CAT" src=cat.png>
        </ul>
        <p translate="no">Acme <i translate="yes">SAYS</i></p><pre>as is</pre>
        <p>JO DOE<br>MAIN STREET AND <br> MORE {{ user.name }}{% if a > b %}OR <q lang="fr">non</q></p></div>
        """,
        translate(HTML, PAGE, CAPITALS));
  }

  @Test
  void aSentenceIsWholeAndItsOuterMarkupIsLeftOut() {
    assertEquals(
        List.of("Home", "Run <x1/> and then <b>wait</b>.", "Type <b> for <g1>bold</g1>"),
        texts(
            HTML,
            "<li> <a href=/>Home</a><li>Run <tt>x</tt> and\n"
                + " then <b>wait</b>.<li>Type &lt;b> for <b>bold</b>"));
  }

  @ParameterizedTest
  @CsvSource({
    "<i>B</i> und <b>A</b>, <i>B</i> und <b>A</b>",
    "<b>A <i>B</b></i>, A B<b></b><i></i>",
    "A und B, A und B<b></b><i></i>",
    "<b>A</b><i>B</i><script>, <b>A</b><i>B</i>&lt;script&gt;",
  })
  void markupMovesWithItsWordsAndNeverBreaks(String answer, String written) {
    assertEquals(
        "<p>" + written, translate(HTML, "<p><b>a</b> and <i>b</i>", _ -> Translated.of(answer)));
  }

  @Test
  void aTranslationCannotLeaveItsAttribute() {
    assertEquals(
        "<img alt='l&#39;\"' title=\"l'&quot;\">",
        translate(HTML, "<img alt='a' title=b>", _ -> Translated.of("l'\"")));
  }

  @Test
  void aDeclaredEncodingStays() {
    byte[] page = "<meta charset=iso-8859-1><p>café".getBytes(ISO_8859_1);
    assertEquals(
        "<meta charset=iso-8859-1><p>café &#8364;",
        new String(translate(HTML, page, "de", s -> Translated.of(s.text() + " €")), ISO_8859_1));
  }
}
