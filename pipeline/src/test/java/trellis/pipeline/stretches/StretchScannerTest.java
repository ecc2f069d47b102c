package trellis.pipeline.stretches;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.pipeline.stretches.Stretch.Kind;

class StretchScannerTest {
  private static final StretchScanner SCANNER = new StretchScanner(new Numbers(Locale.ENGLISH));

  private static List<Stretch> scan(String text) {
    return SCANNER.ofSource(text, List.of());
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '^',
      textBlock =
          """
          %s, %1$d, %(n)d, %1, %-5.2f, %llu and %%     => %s|%1$d|%(n)d|%1|%-5.2f|%llu|%%
          %NAME% %PRODUCTNAME %s%d %luMB %q+D %<x%>    => %NAME%|%PRODUCTNAME|%s|%d|%lu|%q+D|%<|%>
          %,d %1$,.2f %2$tH %I64d %[1]d %<n>d %L1 %#@bags@ => %,d|%1$,.2f|%2$tH|%I64d|%[1]d|%<n>d|%L1|%#@bags@
          %(d %<tm %[2]*[1]d %1$@ %1!d! %.*s and % d  => %(d|%<tm|%[2]*[1]d|%1$@|%1!d!|%.*s|% d
          50%ige, 50 %ige, 20%-ige und 5 % der, in % der => 50%|50 %|20%|5 %
          line 5 %s, 0x%lx, 5%% and 100%</b>          => 5|%s|0|%lx|5|%%|100%|</b>
          $1 ${x} $HOME {0} {0:N2} {} {{name}} %{n}    => $1|${x}|$HOME|{0}|{0:N2}|{}|{{name}}|%{n}
          a { $name }, { -brand }, { NUMBER($n) }, {user-name} => { $name }|{ -brand }|{ NUMBER($n) }|{user-name}
          {0:{width}} {n, number} {\\an8} { some words } => {0:{width}}|{n, number}|{\\an8}
          a {n, plural, one {# x} other {{y} z}} b    => {n, plural, one {# x} other {{y} z}}
          give :name (:count), but note:this or %s:x  => :name|:count|%s
          a.\\nB\\tc\\u2026 \\x07 \\\\ \\copy         => \\n|\\t|\\u2026|\\x07|\\\\|\\copy
          Plan B:\\nNext\\n--all                       => \\n|\\n|--all
          R&D &amp; &nbsp; &#60;                       => &amp;|&nbsp;|&#60;
          &apos;s &quot; M&auml;dchen &#39; \\u00e4 \\' => ^^
          see https://example.org/a_(b)?id=7.          => https://example.org/a_(b)?id=7
          (www.example.org/x), or bob@example.co.uk!   => www.example.org/x|bob@example.co.uk
          an jörg@müller.de, <a@b.org>                 => jörg@müller.de|<a@b.org>
          请访问https://example.org了解                 => https://example.org
          /usr/bin/x, ~/a.txt, C:\\dir\\f, src/a.java. => /usr/bin/x|~/a.txt|C:\\dir\\f|src/a.java
          $HOME/.config/x. %TEMP%\\a C:\\new\\table    => $HOME/.config/x|%TEMP%\\a|C:\\new\\table
          the .bashrc (*.wmf) and /users/:id/{x}       => .bashrc|*.wmf|/users/:id/{x}
          columns/rows and/or Ein-/Ausgabe, z.B. file(s) => ^^
          --dry-run=x, -n, well-known - no und -ordner => --dry-run=x|-n
          --colour=red. [--a[=B]] %<-std=c++17%>       => --colour=red|--a[=B]|%<|-std=c++17|%>
          0x80070057, A320, #ff00aa and 192.168.0.1    => 0x80070057|A320|#ff00aa|192.168.0.1
          mp3 and x86, but Q1 and the G7               => mp3|x86|1|7
          rgb(255,128,100) V2.02 Gray_8/Gray_16 fe80::1 => rgb(255,128,100)|V2.02|Gray_8|Gray_16|fe80::1
          `a b`, @bob, #tag, C# and `old' `quotes'     => `a b`|@bob|#tag
          type `echo 'dog'`. Or ``a ` b``              => `echo 'dog'`|``a ` b``
          <offset> <x>a</x> <y/> <br> <a href="%s">    => <x>|</x>|<y/>|<br>|<a href="%s">
          a < b > c, <time zone>, <b>100%</b>          => <b>|100%|</b>
          a <span translate="no">Save <b>it</b></span> => <span translate="no">Save <b>it</b></span>
          <a class="button"                            => <a class="button"
          href="help.html">Show</a>                    => href="help.html">|</a>
          ^## A **bold** and _slanted_ [link](a_(b)) ![c](d "e")^ => ##|**|**|_|_|[|](a_(b))|![|](d "e")
          - [x] a * b * c, (*), __init__ and [this]    => -|[x]|__init__
          > 1. __very bold__ ---- end                  => >|1.|__|__|----
          7, 42, 739, 1,250.75, 10 000 and 1990s       => 7|42|739|1,250.75|10 000|1990
          -500, $1200, -€5, 5 lb, 20 €, 50-80, 1½, 3 men => -500|$1200|-€5|5 lb|20 €|50|80|1½|3
          at 10:30 on 2024-03-12 or 12.03.2024         => 10:30|2024-03-12|12.03.2024
          a👨‍👩‍👧b 🇩🇪🇫🇷 👍🏽 1️⃣ ❤ © ™                          => 👨‍👩‍👧|🇩🇪|🇫🇷|👍🏽|1️⃣|❤
          """)
  void findsWhatMustNotChange(String text, String expected) {
    assertEquals(
        expected,
        scan(text).stream()
            .filter(s -> s.kind() != Kind.CHARACTER)
            .map(Stretch::text)
            .collect(joining("|")));
  }

  @ParameterizedTest
  @CsvSource({
    "%s, true",
    "%-5.2f, true",
    "%<s, true",
    "{}, true",
    "/tmp/%d, true",
    "%1$s, false",
    "%(n)d, false",
    "%[1]d, false",
    "%<n>d, false",
    "%L1, false",
    "%%, false",
    "%NAME%, false",
    "{0}, false"
  })
  void knowsWhichFieldsTakeTheNextArgument(String field, boolean ordered) {
    assertEquals(ordered, scan(field).getFirst().isOrdered());
  }

  @Test
  void generatedFieldsAreReadWholeInAnySetting() {
    var random = new SplittableRandom(1);
    for (int round = 0; round < 5000; round++) {
      String field = GeneratedFields.any(random);
      String setting =
          GeneratedFields.oneOf(
              random, "a # b", "#", "a #.", "a (#), b", "a \"#\"!", "a\t#\nb", "猫#。");
      String text = setting.replace("#", field);
      assertEquals(List.of(field), scan(text).stream().map(Stretch::text).toList(), text);
    }
  }

  @Test
  void anyTextGivesStretchesInOrderThatQuoteIt() {
    var random = new SplittableRandom(2);
    for (int round = 0; round < 20_000; round++) {
      String text = GeneratedFields.noise(random);
      int end = 0;
      for (Stretch stretch : scan(text)) {
        assertTrue(stretch.start() >= end && stretch.end() > stretch.start(), text);
        assertTrue(text.startsWith(stretch.text(), stretch.start()), text);
        end = stretch.end();
      }
    }
  }
}
