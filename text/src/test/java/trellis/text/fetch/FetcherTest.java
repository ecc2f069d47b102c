package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.SimpleFileServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import trellis.text.InputException;
import trellis.text.Samples;

class FetcherTest {
  @TempDir Path served;
  @TempDir Path folder;

  private final Downloader downloader = new Downloader(Map.of());
  private HttpServer server;
  private Dataset dataset;

  @BeforeEach
  void serveACorpusOnLoopback() throws IOException, URISyntaxException {
    try (var out = new GZIPOutputStream(Files.newOutputStream(served.resolve("one.gz")))) {
      out.write("Größe\n".getBytes(UTF_8));
    }
    Files.writeString(served.resolve("two"), "size\n");
    var loopback = InetAddress.getLoopbackAddress();
    server =
        SimpleFileServer.createFileServer(
            new InetSocketAddress(loopback, 0), served, SimpleFileServer.OutputLevel.NONE);
    server.start();
    var origin =
        new URI(
            "http",
            null,
            loopback.getHostAddress(),
            server.getAddress().getPort(),
            null,
            null,
            null);
    dataset =
        new Dataset(
            "toy",
            origin,
            "By a test.\n",
            List.of(file("raw/a.de", "one.gz", "Größe\n"), file("tok/a.en", "two", "size\n")));
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Test
  void laysOutTheFilesOnce() throws IOException {
    assertEquals(2, fetch());
    assertEquals(List.of("CREDIT.txt", "a.de", "a.en"), written());
    assertEquals("Größe\n", Files.readString(folder.resolve("raw/a.de")));
    assertEquals("By a test.\n", Files.readString(folder.resolve("CREDIT.txt")));
    assertEquals(0, fetch());
  }

  @Test
  void keepsNoWrongFileAndResumes() throws IOException {
    for (String wrong : List.of("siZe\n", "siz", "size\nand more")) {
      Files.writeString(served.resolve("two"), wrong);
      assertTrue(assertThrows(IOException.class, this::fetch).getMessage().contains("SHA-256"));
      assertEquals(List.of("a.de"), written());
    }
    Files.delete(served.resolve("two"));
    assertTrue(assertThrows(IOException.class, this::fetch).getMessage().endsWith(": not found"));
    Files.writeString(served.resolve("two"), "size\n");
    assertEquals(1, fetch());
  }

  @Test
  void neverOverwrites() throws IOException {
    Path mine =
        Files.writeString(Files.createDirectory(folder.resolve("tok")).resolve("a.en"), "mine\n");
    assertTrue(
        assertThrows(InputException.class, this::fetch).getMessage().startsWith(mine + ": exists"));
    assertEquals("mine\n", Files.readString(mine));
    assertEquals(List.of("a.en"), written());
  }

  @Test
  void aMirrorIsAUrlOfAFolder() throws IOException {
    assertEquals(2, new Fetcher(dataset, served.toUri(), downloader).fetchInto(folder, _ -> {}));
    assertThrows(
        InputException.class, () -> new Fetcher(dataset, URI.create("some/folder"), downloader));
  }

  @Test
  void theChecksumsAreThoseOfMulti30k() throws IOException {
    for (Dataset.File file : Dataset.named("multi30k").files()) {
      try (var in =
          new GZIPInputStream(
              Files.newInputStream(Samples.data("multi30k/" + file.path() + ".gz")))) {
        assertEquals(
            file, file(file.path(), file.remotePath(), new String(in.readAllBytes(), UTF_8)));
      }
    }
  }

  private int fetch() throws IOException {
    return new Fetcher(dataset, dataset.origin(), downloader).fetchInto(folder, _ -> {});
  }

  private List<String> written() throws IOException {
    try (var paths = Files.walk(folder)) {
      return paths
          .filter(Files::isRegularFile)
          .map(path -> path.getFileName().toString())
          .sorted()
          .toList();
    }
  }

  private static Dataset.File file(String path, String remotePath, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    try {
      String sha256 = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
      return new Dataset.File(path, remotePath, bytes.length, sha256);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
