package trellis.pipeline.stretches;

import java.util.List;
import java.util.SplittableRandom;
import trellis.text.Lines;

/** Fields of each family, made from their specifications and not from the scanner's grammars. */
public final class GeneratedFields {
  private static final List<String> FRAGMENTS =
      Lines.split(
          "% %s %< %> $ { } {{ }} {n, plural, one other # ' '' \" ` `` < > </ /> <b> </b> <a <!--"
              + " --> = & ; &# &amp; &auml; \\ \\n"
              + " \\u \\u00e4 \\x : :: / . .. , - -- + _ __ * ** ~ [ ] ]( ( ) ! | @ 0 1 12 255 1000"
              + " a n t x e Hund É ß http:// www. C: .txt € °C kg pm ½ 😀 \uD83D \u200D \u0301"
              + " \u00AD 猫 。 ٣ \0 \uFFFC translate=\"no\" <code> </code>");

  private GeneratedFields() {}

  public static String oneOf(SplittableRandom random, String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** A field of any family that reads as a word. */
  public static String any(SplittableRandom r) {
    String name = oneOf(r, "name", "user_id", "n", "fileCount");
    String size = oneOf(r, "", "8", "12") + oneOf(r, "", ".2", ".10");
    int index = r.nextInt(1, 12);
    return switch (r.nextInt(17)) {
      case 0 ->
          "%"
              + oneOf(r, "", index + "$")
              + oneOf(r, "", "-", "+0", "#")
              + oneOf(r, size, "*", ".*")
              + oneOf(r, "d", "hhu", "lld", "zx", "Lf", "I64d", "s", "p", "jd", "g");
      case 1 ->
          "%"
              + oneOf(r, "", index + "$")
              + oneOf(r, "," + size + "f", "(,d", "tH", "TY", "-10S", "b");
      case 2 ->
          "%" + oneOf(r, "", "+", "#") + size + "[" + index + "]" + oneOf(r, "v", "d", "q", "T");
      case 3 ->
          "%"
              + oneOf(
                  r,
                  "<" + name + ">" + size + "f",
                  "{" + name + "}",
                  "(" + name + ")" + size + "s");
      case 4 ->
          "%"
              + oneOf(
                  r,
                  "" + index,
                  "L" + index,
                  "@",
                  index + "$@",
                  "#@" + name + "@",
                  index + "$#@" + name + "@");
      case 5 ->
          "{"
              + oneOf(r, "", "" + index, name, "user-name", "a.b[0]")
              + oneOf(r, "", ":>8", "!r", ",10:N2", ", number")
              + "}";
      case 6 ->
          "{ "
              + oneOf(
                  r,
                  "$" + name,
                  "-brand-name",
                  "NUMBER($n, style: \"percent\")",
                  "-brand(case: \"x\")",
                  "menu.label")
              + " }";
      case 7 ->
          oneOf(
              r,
              "{{" + name + "}}",
              "{{ a | b }}",
              "${" + name + "}",
              "$(" + name + ")",
              "$" + name,
              "{% if x %}");
      case 8 -> ":" + name;
      case 9 ->
          oneOf(r, "jörg", "a.b+c", "o'neil") + "@" + oneOf(r, "müller.de", "mail.example.co.uk");
      case 10 ->
          oneOf(r, "https://", "ftp://", "www.")
              + "example.org"
              + oneOf(r, "", "/a_(b)", "/ü?x=1&y=%20#top");
      case 11 ->
          oneOf(r, "", "~", "..", "$HOME", "${ROOT}")
              + oneOf(r, "/.config/x", "/usr/lib/a-1.2.so", "/Bücher/");
      case 12 ->
          "--"
              + oneOf(r, "colour", "dry-run")
              + oneOf(r, "", "=red", "=a,b", "=/tmp/x", "=\"a b\"", "[=WHEN]");
      case 13 -> "`" + oneOf(r, "echo 'dog'", "a. B", "word ".repeat(40) + "x") + "`";
      case 14 ->
          r.nextInt(256)
              + "."
              + r.nextInt(256)
              + "."
              + r.nextInt(256)
              + "."
              + r.nextInt(256)
              + oneOf(r, "", ":8080", "/24");
      case 15 ->
          oneOf(
              r,
              "V" + index + ".02",
              "rgb(255," + index + ",100)",
              "Gray_" + index,
              "0x" + index + "F",
              "C:\\Temp\\new.txt");
      default -> oneOf(r, "-", "$", "-€", "+", "") + r.nextInt(10, 1000);
    };
  }

  /** Scraps of every family's syntax, run together. */
  public static String noise(SplittableRandom random) {
    var text = new StringBuilder();
    for (int parts = random.nextInt(1, 16); parts > 0; parts--) {
      String field = any(random);
      text.append(
          switch (random.nextInt(10)) {
            case 0 -> field.substring(0, random.nextInt(field.length() + 1));
            case 1 -> oneOf(random, " ", " ", "\n", "\t");
            case 2 -> " ";
            default -> FRAGMENTS.get(random.nextInt(FRAGMENTS.size()));
          });
    }
    return text.toString();
  }
}
