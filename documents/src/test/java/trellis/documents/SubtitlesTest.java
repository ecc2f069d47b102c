package trellis.documents;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static trellis.documents.DocumentFormat.SRT;
import static trellis.documents.DocumentFormat.VTT;
import static trellis.documents.Translators.CAPITALS;
import static trellis.documents.Translators.refusal;
import static trellis.documents.Translators.texts;
import static trellis.documents.Translators.translate;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SubtitlesTest {
  static final String FILM =
      """
      1
      00:00:01,000 --> 00:00:02,000
      {\\an8}<i>When it rains
      in the morning,</i>

      2
      00:00:02,100 --> 00:00:04,000
      we <b>stay</b> at home.

      3
      00:00:05,000 --> 00:00:06,000
      - Really?
      - Yes
      """;

  static final String WEB =
      """
      WEBVTT
      Kind: captions

      NOTE not
      for viewers

      STYLE
      ::cue { color: red }

      intro
      00:01.000 --> 00:02.000 align:start
      <v Ann>Fish &amp; chips
      """;

  @Test
  void aSentenceOverLinesAndCuesIsOneSegment() {
    assertEquals(
        List.of("When it rains in the morning, we <b>stay</b> at home.", "Really?", "Yes"),
        texts(SRT, FILM));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "Wenn es am Morgen regnet, <b>bleiben</b> wir zu Hause.; Wenn es am|Morgen regnet,;"
            + " <b>bleiben</b> wir zu Hause.",
        "Bei <b>Regen am Morgen bleiben</b> wir da.; Bei <b>Regen</b>|<b>am Morgen</b>;"
            + " <b>bleiben</b> wir da.",
        "朝に雨が降ると、<b>家に</b>います。; 朝に雨が|降ると、; <b>家に</b>います。",
        "<b>Daheim</b>.; <b>Daheim</b>.; <b>Daheim</b>.",
      })
  void itsTranslationIsSharedOutAmongThem(String answer, String first, String second) {
    assertEquals(
        FILM.replace("When it rains\nin the morning,", first.replace('|', '\n'))
            .replace("we <b>stay</b> at home.", second),
        translate(SRT, FILM, s -> Translated.of(s.text().startsWith("When") ? answer : s.text())));
  }

  @Test
  void webVttKeepsItsBlocksAndSettings() {
    assertEquals(
        WEB.replace("Fish &amp; chips", "FISH &amp; CHIPS"), translate(VTT, WEB, CAPITALS));
  }

  @Test
  void faultsHaveTheirLines() {
    assertEquals(
        "file, line 7: a cue's times are not written as 00:01:02,345 --> ...",
        refusal(SRT, FILM.replace("04,000", "4")));
    assertEquals(
        "file, line 6: this cue has no times",
        refusal(SRT, FILM.replaceFirst("00:00:02,1.*\n", "")));
    assertEquals("file, line 1: a WebVTT file starts with WEBVTT", refusal(VTT, FILM));
  }
}
