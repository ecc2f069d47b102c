package trellis.text.fetch;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import trellis.text.InputException;

/** The proxies that {@code https_proxy}, {@code http_proxy} and {@code no_proxy} name. */
record Proxies(Map<String, String> environment) {
  /** The proxy for an address. There is none here if Java's own property names one. */
  Optional<URI> of(URI address) {
    String scheme = address.getScheme().toLowerCase(Locale.ROOT);
    String proxy = variable(scheme + "_proxy");
    if (proxy.isEmpty() || isExempt(address) || System.getProperty(scheme + ".proxyHost") != null) {
      return Optional.empty();
    }
    try {
      var parsed = new URI(proxy.contains("://") ? proxy : "http://" + proxy);
      if (parsed.getHost() != null && parsed.getScheme().matches("(?i)https?")) {
        return Optional.of(parsed);
      }
    } catch (URISyntaxException malformed) {
      // Its message would show the password.
    }
    throw new InputException(scheme + "_proxy must be like http://USER:PASSWORD@HOST:PORT");
  }

  private boolean isExempt(URI address) {
    String host = "." + address.getHost().toLowerCase(Locale.ROOT);
    return Stream.of(variable("no_proxy").toLowerCase(Locale.ROOT).split("[,|\\s]+"))
        .anyMatch(
            entry -> {
              String domain = "." + entry.replaceFirst("^\\*?\\.?", "");
              return entry.equals("*")
                  || (entry.endsWith(".*") && host.startsWith(domain.replace("*", "")))
                  || host.endsWith(domain)
                  || (host + ":" + address.getPort()).endsWith(domain);
            });
  }

  private String variable(String name) {
    return environment
        .getOrDefault(name, environment.getOrDefault(name.toUpperCase(Locale.ROOT), ""))
        .strip();
  }
}
