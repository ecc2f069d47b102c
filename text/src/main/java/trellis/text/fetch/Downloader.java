package trellis.text.fetch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Authenticator;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;
import trellis.text.Claim;
import trellis.text.InputException;

/**
 * Streams files to disk from {@code http}, {@code https} and {@code file} URLs, through redirects
 * and proxies. A busy server is asked again, and a dropped connection resumed. A file appears only
 * once it is whole and checked, and nothing is overwritten.
 *
 * <p>A URL's {@code USER:PASSWORD@} goes to that URL's own server alone, {@code HF_TOKEN} to the
 * hub's alone, and neither into any message.
 */
public final class Downloader {
  private static final int TIMEOUT_MILLIS = 30_000;
  private static final int MAX_REDIRECTS = 10;
  private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);
  private static final Duration POLLING = Duration.ofMillis(100);

  private final Map<String, String> environment;
  private final Proxies proxies;
  private final Retries.Pause pause;

  /** Takes its proxies and the hub's token from these variables, as in {@link System#getenv()}. */
  public Downloader(Map<String, String> environment) {
    this(environment, Thread::sleep);
  }

  Downloader(Map<String, String> environment, Retries.Pause pause) {
    this.environment = environment;
    this.pause = pause;
    proxies = new Proxies(environment);
  }

  /** A mirror's address, ending in a slash so that paths resolve under it. */
  public static URI folder(String address) {
    try {
      URI folder = URI.create(address.endsWith("/") ? address : address + "/");
      if (address.matches("(?i)https?://[^?#]*")
          ? folder.getHost() != null
          : address.matches("file:/[^?#]*")) {
        return folder;
      }
    } catch (IllegalArgumentException malformed) {
      // Its message would show the password.
    }
    throw new InputException(
        shown(address) + ": a mirror is a folder's http://, https:// or file:// URL");
  }

  /** The start of a small text, such as a published checksum. */
  public String text(URI source, int maxBytes) throws IOException {
    try (InputStream in = open(source)) {
      return new String(in.readNBytes(maxBytes), UTF_8);
    } catch (IOException e) {
      throw failure(source, e);
    }
  }

  /**
   * Saves a file. A source that ends in {@code .gz} is decompressed, unless the target does too. If
   * another process is saving the same file, it waits for that one.
   */
  public void save(URI source, Checksum expected, Path target) throws IOException {
    boolean unzips = source.getPath().endsWith(".gz") && !target.toString().endsWith(".gz");
    Path partial = target.toAbsolutePath().resolveSibling("." + target.getFileName() + ".part");
    String what = source.toString();
    try (InputStream body = open(source)) {
      what += " to " + target; // From here on, the disk may be at fault.
      Files.createDirectories(partial.getParent());
      try (Claim claim = claim(partial)) {
        if (expected.holdsFor(target)) {
          return;
        }
        try (InputStream in = unzips ? new GZIPInputStream(body) : body;
            FileChannel out = FileChannel.open(partial, CREATE_NEW, WRITE)) {
          if (!expected.copy(in, Channels.newOutputStream(out))) {
            throw new IOException("its " + expected.algorithm() + " is not the expected one");
          }
          out.force(false);
        }
        // A rename, but unlike ATOMIC_MOVE it refuses a target that has appeared meanwhile.
        claim.publish(() -> Files.move(partial, target));
      }
    } catch (IOException e) {
      throw failure(what, e);
    }
  }

  private static Claim claim(Path partial) throws IOException {
    Optional<Claim> claim = Claim.tryTake(partial);
    while (claim.isEmpty()) {
      Retries.pass(Thread::sleep, POLLING);
      claim = Claim.tryTake(partial);
    }
    return claim.get();
  }

  private InputStream open(URI source) throws IOException {
    return source.getScheme().equals("file")
        ? source.toURL().openStream()
        : new ResumingBody(offset -> request(source, offset), new Retries(pause));
  }

  // The JDK follows no redirect from http to https, and its newer client cannot time out a body.
  private HttpURLConnection request(URI source, long offset) throws IOException {
    URI address = source;
    String login = loginFor(source);
    for (int hops = 0; hops <= MAX_REDIRECTS; hops++) {
      login = isSameServer(source, address) ? login : null;
      HttpURLConnection connection = connect(address);
      if (login != null) {
        connection.setRequestProperty("Authorization", login);
      }
      if (offset > 0) {
        connection.setRequestProperty("Range", "bytes=" + offset + "-");
      }
      int status = connection.getResponseCode();
      String location = connection.getHeaderField("Location");
      if (!REDIRECTS.contains(status) || location == null) {
        return connection;
      }
      connection.disconnect();
      address = redirected(address, location);
    }
    throw new IOException("too many redirects");
  }

  private @Nullable String loginFor(URI source) {
    if (source.getUserInfo() != null) {
      return "Basic " + Base64.getEncoder().encodeToString(source.getUserInfo().getBytes(UTF_8));
    }
    String token = environment.getOrDefault("HF_TOKEN", "").strip();
    if (token.isEmpty() || !isSameServer(source, ModelFetcher.hub(environment))) {
      return null;
    }
    if (!token.matches("[!-~]+")) {
      throw new InputException("HF_TOKEN holds characters that no token has");
    }
    return "Bearer " + token;
  }

  private static boolean isSameServer(URI one, URI other) {
    return one.getScheme().equalsIgnoreCase(other.getScheme())
        && one.getHost().equalsIgnoreCase(other.getHost())
        && one.getPort() == other.getPort();
  }

  static URI redirected(URI from, String location) throws IOException {
    URI to;
    try {
      to = from.resolve(location);
    } catch (IllegalArgumentException e) {
      throw new IOException("a redirect is malformed", e);
    }
    boolean safe =
        "https".equalsIgnoreCase(to.getScheme())
            || from.getScheme().equalsIgnoreCase(to.getScheme());
    if (!safe || to.getHost() == null) {
      throw new IOException("a redirect leads to the less safe " + shown(to));
    }
    return to;
  }

  private HttpURLConnection connect(URI address) throws IOException {
    Optional<URI> proxy = proxies.of(address);
    var url = URI.create(shown(address)).toURL();
    var connection =
        (HttpURLConnection)
            (proxy.isEmpty() ? url.openConnection() : url.openConnection(through(proxy.get())));
    connection.setInstanceFollowRedirects(false);
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    proxy.map(URI::getUserInfo).ifPresent(login -> connection.setAuthenticator(forProxy(login)));
    return connection;
  }

  private static Proxy through(URI proxy) {
    int port = proxy.getPort() < 0 ? 80 : proxy.getPort();
    return new Proxy(Proxy.Type.HTTP, InetSocketAddress.createUnresolved(proxy.getHost(), port));
  }

  private static Authenticator forProxy(String login) {
    String[] parts = login.split(":", 2);
    return new Authenticator() {
      private boolean tried;

      @Override
      protected @Nullable PasswordAuthentication getPasswordAuthentication() {
        if (tried || getRequestorType() != RequestorType.PROXY) {
          return null;
        }
        tried = true; // Repeating a wrong password could lock the account.
        return new PasswordAuthentication(
            parts[0], (parts.length > 1 ? parts[1] : "").toCharArray());
      }
    };
  }

  private static IOException failure(Object what, IOException cause) {
    String reason =
        switch (cause) {
          case FileNotFoundException _ -> "not found";
          case ResumingBody.Refusal refusal when refusal.status == 401 || refusal.status == 403 ->
              refusal.getMessage()
                  + (shown(what).contains("/resolve/")
                      ? "; a gated model needs its terms accepted on its page, and HF_TOKEN"
                      : "");
          case UnknownHostException _ -> "unknown host; check the network, or use a mirror";
          default -> cause.getMessage() == null ? "the data is cut short" : cause.getMessage();
        };
    return new IOException("cannot download " + shown(what) + ": " + reason, cause);
  }

  private static String shown(Object address) {
    return address.toString().replaceFirst("^(\\w+://)[^/]*@", "$1");
  }
}
