package trellis.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.server.http.Body;
import trellis.server.http.HttpError;
import trellis.server.http.Request;

/**
 * Who may use a server. A browser lets any page send requests to loopback, so that alone keeps out
 * other machines, but not other sites.
 */
public final class Access {
  /** No key, and no page but the server's own. */
  public static final Access LOCAL = new Access(null, Set.of());

  private static final Pattern LOOPBACK =
      Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[(::1|0:0:0:0:0:0:0:1)])(:\\d+)?");

  /** An add-on is a program that the user installed, and no page can claim such an origin. */
  private static final Pattern ADD_ON =
      Pattern.compile("(moz|chrome|safari-web)-extension://[\\w-]+");

  private final byte @Nullable [] key;
  private final Set<String> origins;

  /**
   * Sets the rules.
   *
   * @param key what every request for work must bring, or null
   * @param origins the other sites whose pages may use the server, such as {@code
   *     https://a.example}
   */
  public Access(@Nullable String key, Set<String> origins) {
    this.key = key == null ? null : key.getBytes(UTF_8);
    this.origins = Set.copyOf(origins);
  }

  boolean needsKey() {
    return key != null;
  }

  /** Refuses a request that a foreign page has made. */
  void requireOwnPage(Request head) {
    String host = head.header("Host");
    // A site can point its own name at 127.0.0.1, and is then the page's origin too.
    if (key == null && !LOOPBACK.matcher(host).matches()) {
      throw new HttpError(403, "a server with no API key answers only as localhost or 127.0.0.1");
    }
    String origin = head.header("Origin");
    String site = head.header("Sec-Fetch-Site");
    boolean isOwn =
        origin.isEmpty()
            ? !site.endsWith("-site") || head.path().equals("/")
            : origin.equalsIgnoreCase("http://" + host) || site.equals("same-origin");
    if (!isOwn && !admits(origin)) {
      throw new HttpError(403, "pages of other sites may not use this server; see --allow-origin");
    }
  }

  /** Whether another origin may use the server and read its replies. */
  boolean admits(String origin) {
    return origins.contains(origin.toLowerCase(Locale.ROOT)) || ADD_ON.matcher(origin).matches();
  }

  /** Takes the key as OpenAI's clients send it, or as LibreTranslate's do. */
  void requireKey(Request request, Body body, int status) {
    String bearer = request.header("Authorization").replaceFirst("(?i)^Bearer +", "");
    if (key != null && !isKey(bearer) && !isKey(body.fields().path("api_key").asText())) {
      throw new HttpError(status, "Invalid API key");
    }
  }

  private boolean isKey(String given) {
    return MessageDigest.isEqual(given.getBytes(UTF_8), key);
  }
}
