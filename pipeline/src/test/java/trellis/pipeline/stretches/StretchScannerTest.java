package trellis.pipeline.stretches;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Locale;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StretchScannerTest {
  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '^',
      textBlock =
          """
          %s, %1$d, %(n)d, %1, %-5.2f, %llu and %%     => %s|%1$d|%(n)d|%1|%-5.2f|%llu|%%
          %NAME% %PRODUCTNAME %s%d %luMB %q+D %<x%>    => %NAME%|%PRODUCTNAME|%s|%d|%lu|%q+D|%<|%>
          $1 ${x} $HOME {0} {0:N2} {} {{name}} %{n}    => $1|${x}|$HOME|{0}|{0:N2}|{}|{{name}}|%{n}
          20% of R&D; costs $25 &amp; &#39;            => &amp;|&#39;
          see https://example.org/a_(b)?id=7.          => https://example.org/a_(b)?id=7
          (www.example.org/x), or bob@example.co.uk!   => www.example.org/x|bob@example.co.uk
          请访问https://example.org了解                 => https://example.org
          /usr/bin/x, ~/a.txt, C:\\dir\\f, src/a.java. => /usr/bin/x|~/a.txt|C:\\dir\\f|src/a.java
          columns/rows and/or Ein-/Ausgabe, z.B. 24/7  => ^^
          --dry-run=x, -n, well-known - no             => --dry-run|-n
          0x80070057, A320, #ff00aa and 192.168.0.1    => 0x80070057|A320|#ff00aa|192.168.0.1
          `a b`, @bob, #tag, C# and `old' quotes     => `a b`|@bob|#tag
          <offset> <x>a</x> <y/> <br> <a href="%s">    => <x>|</x>|<y/>|<br>|<a href="%s">
          a < b > c, <time zone>, <b>100%</b>          => <b>|100|</b>
          7, 42, 739, 1,250.75, 10 000 and 1990s       => 739|1,250.75|10 000|1990
          at 10:30 on 2024-03-12 or 12.03.2024         => ^^
          a👨‍👩‍👧b 🇩🇪🇫🇷 👍🏽 1️⃣ ❤ © ™                          => 👨‍👩‍👧|🇩🇪|🇫🇷|👍🏽|1️⃣|❤
          """)
  void findsWhatMustNotChange(String text, String expected) {
    assertEquals(
        expected,
        StretchScanner.scan(text, Tags.closedIn(text), new Numbers(Locale.ENGLISH)).stream()
            .map(Stretch::text)
            .collect(joining("|")));
  }
}
