package trellis.parsing.corenlp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A folder stands in for Maven Central. */
class ModelRepositoryTest {
  private static final ModelJar JAR = ModelJar.GERMAN;
  private static final String SHA1_OF_ABC = "a9993e364706816aba3e25717850c26c9cd0d89d";

  @TempDir Path home;
  @TempDir Path mirror;
  private final List<String> notices = new ArrayList<>();

  private Path fetch() throws IOException {
    var environment = Map.of("TRELLIS_MAVEN_MIRROR", mirror.toUri().toString());
    return new ModelRepository(home, environment, notices::add).fetch(JAR);
  }

  private static Path publish(Path repository, String content) throws IOException {
    Path jar = repository.resolve(JAR.path());
    Files.createDirectories(jar.getParent());
    Files.writeString(Path.of(jar + ".sha1"), SHA1_OF_ABC + "  a name\n");
    return Files.writeString(jar, content);
  }

  @Test
  void aJarIsAnnouncedAndDownloadedOnce() throws IOException {
    publish(mirror, "abc");
    assertEquals("abc", Files.readString(fetch()));
    assertEquals(home.resolve(".cache/trellis/models").resolve(JAR.fileName()), fetch());
    assertEquals(1, notices.size());
    assertTrue(notices.getFirst().contains("200 MB"));
  }

  @Test
  void aJarThatMavenHasIsUsedWhereItLies() throws IOException {
    assertEquals(publish(home.resolve(".m2/repository"), "abc"), fetch());
    Files.writeString(
        home.resolve(".m2/settings.xml"),
        "<settings><localRepository>" + home.resolve("big") + "</localRepository></settings>");
    assertEquals(publish(home.resolve("big"), "abc"), fetch());
    assertEquals(List.of(), notices);
  }

  @Test
  void aWrongJarIsNotKept() throws IOException {
    publish(mirror, "abd");
    for (int attempt = 0; attempt < 2; attempt++) {
      String message = assertThrows(IOException.class, this::fetch).getMessage();
      assertTrue(message.contains("SHA-1") && message.contains("put a copy in"), message);
    }
  }
}
