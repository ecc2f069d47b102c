package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.jspecify.annotations.Nullable;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;
import trellis.text.InputException;

/**
 * Maven Central, without Maven. Where the user has a {@code settings.xml}, its local repository,
 * mirror, the mirror's login and its proxies apply.
 */
public final class MavenRepository {
  private static final String CENTRAL = "https://repo.maven.apache.org/maven2/";
  private static final Pattern VARIABLE = Pattern.compile("\\$\\{(env\\.)?([^}]+)}");

  private final Path home;
  private final Map<String, String> environment;
  private final @Nullable Element settings;

  /** For a user's home folder and environment variables. */
  public MavenRepository(Path home, Map<String, String> environment) {
    this.home = home;
    this.environment = environment;
    Path file = home.resolve(".m2/settings.xml");
    settings = Files.isRegularFile(file) ? parse(file) : null;
  }

  /** Where Maven would keep a file, given its path in any repository. */
  public Path local(String path) {
    String folder = text(settings, "localRepository");
    return (folder.isEmpty() ? home.resolve(".m2/repository") : Path.of(folder)).resolve(path);
  }

  /** Saves a file, checked against the SHA-1 that the repository publishes beside it. */
  public void download(String path, long maxBytes, Path target) throws IOException {
    var downloader = new Downloader(withProxies());
    URI remote = remote();
    String sha1 = downloader.text(remote.resolve(path + ".sha1"), 40);
    if (!sha1.matches("\\p{XDigit}{40}")) {
      throw new IOException("the repository's answer for " + path + ".sha1 is no checksum");
    }
    downloader.save(remote.resolve(path), new Checksum("SHA-1", sha1, maxBytes), target);
  }

  private URI remote() {
    String chosen = environment.getOrDefault("TRELLIS_MAVEN_MIRROR", "");
    if (!chosen.isEmpty()) {
      return Downloader.folder(chosen);
    }
    // As in Maven, a mirror that names central alone goes before a pattern.
    Element found = null;
    for (Element mirror : entries("mirrors")) {
      List<String> of = List.of(text(mirror, "mirrorOf").split("\\s*,\\s*"));
      boolean covers =
          !of.contains("!central")
              && of.stream().anyMatch(List.of("central", "*", "external:*")::contains);
      if (covers && (found == null || of.equals(List.of("central")))) {
        found = mirror;
      }
    }
    String address = found == null ? CENTRAL : text(found, "url");
    for (Element server : entries("servers")) {
      if (found != null && text(server, "id").equals(text(found, "id"))) {
        return Downloader.folder(address.replaceFirst("://", "://" + login(server)));
      }
    }
    return Downloader.folder(address);
  }

  /** The environment, with the first active proxy of the settings if it names none itself. */
  private Map<String, String> withProxies() {
    var variables = new HashMap<>(environment);
    if (environment.keySet().stream()
        .noneMatch(name -> name.toLowerCase(Locale.ROOT).matches("https?_proxy"))) {
      for (Element proxy : entries("proxies").reversed()) {
        if (!text(proxy, "active").equals("false")) {
          String port = text(proxy, "port").isEmpty() ? "8080" : text(proxy, "port");
          String address = login(proxy) + text(proxy, "host") + ":" + port;
          variables.put("http_proxy", address);
          variables.put("https_proxy", address);
          variables.put("no_proxy", text(proxy, "nonProxyHosts"));
        }
      }
    }
    return variables;
  }

  private String login(Element entry) {
    String user = text(entry, "username");
    return user.isEmpty() ? "" : escape(user) + ":" + escape(text(entry, "password")) + "@";
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  private List<Element> entries(String section) {
    return children(settings).stream()
        .filter(child -> child.getTagName().equals(section))
        .flatMap(child -> children(child).stream())
        .toList();
  }

  private String text(@Nullable Element parent, String name) {
    return children(parent).stream()
        .filter(child -> child.getTagName().equals(name))
        .findFirst()
        .map(child -> expand(child.getTextContent().strip()))
        .orElse("");
  }

  private String expand(String text) {
    return VARIABLE
        .matcher(text)
        .replaceAll(
            match ->
                Matcher.quoteReplacement(
                    match.group(1) != null
                        ? environment.getOrDefault(match.group(2), "")
                        : System.getProperty(match.group(2), "")));
  }

  private static List<Element> children(@Nullable Element parent) {
    List<Element> children = new ArrayList<>();
    for (Node node = parent == null ? null : parent.getFirstChild();
        node != null;
        node = node.getNextSibling()) {
      if (node instanceof Element child) {
        children.add(child);
      }
    }
    return children;
  }

  private static Element parse(Path file) {
    try {
      var factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
      var parser = factory.newDocumentBuilder();
      parser.setErrorHandler(new DefaultHandler()); // Or it would print the fault too.
      return parser.parse(file.toFile()).getDocumentElement();
    } catch (IOException | SAXException | ParserConfigurationException e) {
      throw new InputException(file + ": cannot be read: " + e.getMessage());
    }
  }
}
