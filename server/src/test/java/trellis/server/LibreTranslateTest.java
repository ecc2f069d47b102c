package trellis.server;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.pipeline.memory.Memories;
import trellis.server.TestServer.Reply;
import trellis.server.http.Limits;
import trellis.text.InputException;

class LibreTranslateTest {
  @TempDir Path folder;

  private CorrectionLog corrections;
  private TestServer server;

  @BeforeEach
  void start() {
    corrections = CorrectionLog.open(folder.resolve("learnt.jsonl"));
    server =
        new TestServer(
            Access.LOCAL,
            Limits.DEFAULT,
            corrections,
            new ToyModel("en", "de").served(corrections),
            new ToyModel("fr", "de").served(corrections));
  }

  @AfterEach
  void stop() {
    server.close();
    corrections.close();
  }

  /** The fields have ' for their quotation marks. */
  private Reply post(String path, String fields) throws IOException {
    String body = "{'source':'en','target':'de'," + fields + "}";
    return server.call("POST " + path, body.replace('\'', '"'), "Content-Type: application/json");
  }

  private String translate(String fields) throws IOException {
    return post("/translate", fields).ok().path("translatedText").asText();
  }

  @Test
  void aTextComesAsJsonOrAsAForm() throws IOException {
    assertEquals("ä Hund; #1\n\nHund", translate("'q':'ä dog; #1\\n\\ndog'"));
    String form = "q=%C3%A4+dog;+#1%0D%0A%0D%0Adog&source=en-US&target=de&alternatives=0&api_key=";
    JsonNode reply = server.call("POST /translate", form).ok();
    assertEquals("ä Hund; #1\n\nHund", reply.path("translatedText").asText());
    assertFalse(reply.has("alternatives") || reply.has("detectedLanguage"));
  }

  @Test
  void aListGetsListsAndAlternatives() throws IOException {
    JsonNode reply = post("/translate", "'q':['a dog','','a cat'],'alternatives':2").ok();
    assertEquals("[\"a Hund\",\"\",\"a cat\"]", reply.path("translatedText").toString());
    assertEquals("[[\"a Köter\",\"a Rüde\"],[],[]]", reply.path("alternatives").toString());
    assertEquals(3, reply.path("review").size());
  }

  @Test
  void htmlKeepsItsMarkup() throws IOException {
    JsonNode reply =
        post(
                "/translate",
                "'q':['<meta charset=latin1><p class=dog>a <b>dog</b> &amp;"
                    + " ö</p>','<code>dog</code>'],'format':'html'")
            .ok();
    assertEquals(
        "<meta charset=latin1><p class=dog>a <b>Hund</b> &amp; ö</p>",
        reply.at("/translatedText/0").asText());
    assertEquals("<code>dog</code>", reply.at("/translatedText/1").asText());
  }

  @Test
  void languagesAreListedAndDetected() throws IOException {
    assertEquals(
        "{\"code\":\"en\",\"name\":\"English\",\"targets\":[\"de\"]}",
        server.call("GET /languages", "").ok().get(0).toString());
    assertEquals("ok", server.call("GET /health", "").ok().path("status").asText());
    assertEquals(
        "de",
        post("/detect", "'q':'Die Datei wird nicht gelöscht.'").ok().at("/0/language").asText());
    JsonNode french =
        server.call("POST /translate", "q=Le+dog+est+dans+la+maison&source=auto&target=de").ok();
    assertEquals("fr", french.at("/detectedLanguage/language").asText());
    assertEquals("Le Hund est dans la maison", french.path("translatedText").asText());
    String german = "q=Der+dog+ist+nicht+in+der+Wohnung+geblieben&source=auto&target=de";
    assertTrue(
        server
            .call("POST /translate", german)
            .ok()
            .path("translatedText")
            .asText()
            .contains("dog"));
  }

  @ParameterizedTest
  @CsvSource({
    "ja, ファイルを開く",
    "zh, 打开文件",
    "ru, Открыть PDF",
    "ka, ფაილის გახსნა",
    "en, Open the file"
  })
  void aScriptTellsALanguage(String language, String text) {
    List<String> all = List.of("ka", "ja", "zh", "ru", "en");
    assertEquals(language, new LanguageGuesser(all).guess(text, all).getFirst().language());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          source=en&target=de|missing q parameter
          q=a&target=de|missing source parameter
          q=a&source=en&target=es|translates en to de, fr to de
          q=a&source=en&target=de&format=pdf|pdf format is not supported
          q=a&source=en&target=de&alternatives=x|must be a number
          q=%FF&source=en&target=de|not valid UTF-8
          q=%F&source=en&target=de|starts no escape
          {"q":1,"source":"en","target":"de"}|must be a string
          {"q":"\\ud800","source":"en","target":"de"}|half of a surrogate
          {"q":"a",|not JSON
          """)
  void aBadRequestGetsOneLine(String body, String part) throws IOException {
    Reply reply = server.call("POST /translate", body);
    assertEquals(400, reply.status());
    assertTrue(reply.json().path("error").asText().contains(part), reply.body());
  }

  @Test
  void aDamagedBodyIsNeverTheServersFault() throws IOException {
    String part = "--b\r\nContent-Disposition: form-data; name=\"%s\"%s\r\n\r\n%s\r\n";
    String multipart =
        part.formatted("source", "", "en")
            + part.formatted("target", "", "de")
            + part.formatted("q", "", "dog")
            + part.formatted(
                "f", "; filename=\"a.txt\"\r\nContent-Type: text/plain; charset=utf-8", "a")
            + "--b--\r\n";
    var random = new Random(3);
    for (String body :
        List.of(
            multipart,
            "q=a+dog&source=en&target=de&terms=%7B%7D",
            "{\"q\":[\"dog\"],\"source\":\"en\",\"target\":\"de\",\"terms\":{\"a\":\"b\"}}")) {
      for (int i = 0; i < 150; i++) {
        char[] damaged = body.toCharArray();
        for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
          damaged[random.nextInt(damaged.length)] = "\r\n\"-;=:%&{[ \0".charAt(random.nextInt(13));
        }
        String type = body.equals(multipart) ? "multipart/form-data; boundary=b" : "text/plain";
        int status =
            server.call("POST /translate", new String(damaged), "Content-Type: " + type).status();
        assertTrue(
            status == 200 || status == 400,
            server.log.stream().filter(line -> line.startsWith("Un")).toList()
                + new String(damaged));
      }
    }
  }

  @Test
  void aFileIsTranslatedAndFetched() throws IOException {
    assertEquals(
        "# a Hund\n\n`dog`\n",
        fetch(server.upload("../ä b.md", "# a dog\n\n`dog`\n", "en")).body());
    Reply text = fetch(server.upload("ä b.txt", "the dog is in the house\r\n\r\ndog", "auto"));
    assertEquals("the Hund is in the house\n\nHund\n", text.body());
    assertTrue(text.head().contains("attachment; filename*=UTF-8''%C3%A4%20b_de.txt"), text.head());
    assertEquals(400, server.upload("a.exe", "dog", "en").status());
    assertTrue(server.upload("a.po", "msgid \"dog", "en").body().contains("a.po, line 1"));
    assertEquals(404, server.call("GET /download_file/a.txt", "").status());
  }

  private Reply fetch(Reply upload) throws IOException {
    return server.call(
        "GET " + URI.create(upload.ok().path("translatedFileUrl").asText()).getRawPath(), "");
  }

  @Test
  void aCorrectionIsTheNextMatchAndOutlastsTheServer() throws IOException {
    assertTrue(post("/suggest", "'q':'a big dog','s':'ein Riese'").ok().path("exact").asBoolean());
    post("/suggest", "'q':'a big dog','s':'ein Hüne','context':'zoo'").ok();
    assertFalse(post("/suggest", "'q':'a %s','s':'ein'").ok().path("exact").asBoolean());
    assertEquals("ein Riese", translate("'q':'a big dog'"));
    assertEquals(
        "ein Riese", post("/translate", "'q':'a big cat'").ok().at("/matches/0/target").asText());
    assertEquals(
        "a big Hund",
        server
            .call("POST /translate", "q=a+big+dog&source=fr&target=de")
            .ok()
            .path("translatedText")
            .asText());
    assertThrows(InputException.class, () -> CorrectionLog.open(folder.resolve("learnt.jsonl")));
    stop();
    start();
    assertEquals("ein Hüne", translate("'q':'a big dog','context':'zoo'"));
    assertEquals(
        2,
        Memories.read(List.of(folder.resolve("learnt.jsonl")), "en", "de")
            .exact("a big dog", null)
            .size());
  }

  @Test
  void aCrashAtAnyByteOfACorrectionLosesNoEarlierOne() throws IOException {
    Path file = folder.resolve("learnt.jsonl");
    post("/suggest", "'q':'one','s':'eins'").ok();
    int first = (int) Files.size(file);
    post("/suggest", "'q':'twelve','s':'zwölf'").ok();
    byte[] both = Files.readAllBytes(file);
    for (int length = first; length <= both.length; length++) {
      Path cut = Files.write(folder.resolve("cut"), Arrays.copyOf(both, length));
      CorrectionLog.open(cut).close();
      assertEquals(length < both.length - 1 ? first : both.length, Files.size(cut));
    }
  }

  @Test
  void aFileOfAnotherKindIsLeftAlone() throws IOException {
    for (String text : List.of("dog\tHund", "<tmx/>\n", "{\"a\":1}")) {
      Path other = Files.writeString(folder.resolve("other"), text);
      assertThrows(InputException.class, () -> CorrectionLog.open(other));
      assertEquals(text, Files.readString(other));
    }
  }

  @Test
  void aCorrectionThatCannotBeStoredIsNotAcknowledged() throws IOException {
    Files.delete(folder.resolve("learnt.jsonl"));
    assertEquals(503, post("/suggest", "'q':'dog','s':'Wauwau'").status());
    assertEquals("Hund", translate("'q':'dog'"));
  }
}
