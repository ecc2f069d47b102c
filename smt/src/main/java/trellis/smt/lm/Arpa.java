package trellis.smt.lm;

import static trellis.smt.lm.LanguageModel.EMPTY;
import static trellis.smt.storage.LongTable.high;
import static trellis.smt.storage.LongTable.low;

import it.unimi.dsi.fastutil.longs.LongArrayList;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.StringTokenizer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import trellis.smt.storage.MappedInts;
import trellis.smt.storage.WordIds;
import trellis.smt.storage.Workspace;
import trellis.text.InputException;
import trellis.text.LineReader;
import trellis.text.Lines;

/** The ARPA text format, which KenLM and SRILM also read and write. Its logs are base 10. */
public final class Arpa {
  private static final double LN_10 = Math.log(10);
  private static final float MISSING_UNKNOWN = (float) (-100 * LN_10);
  private static final Pattern COUNT = Pattern.compile("ngram\\s+(\\d{1,3})\\s*=\\s*(\\d{1,12})");

  /** A header is not trusted with room for more n-grams than fit its file. The tables can grow. */
  private static final int FEWEST_BYTES_AN_NGRAM = 4;

  /** Far past the customary -99, and small enough that no sum overflows. */
  private static final double LARGEST_LOG = 1e6;

  /** Rounding in other tools leaves some log probabilities just above 0. */
  private static final double ROUNDING = 0.01;

  /** The unknown word in a model that has no {@code <unk>}, and otherwise an ordinary word. */
  private static final String CAPITAL_UNKNOWN = "<UNK>";

  private final LineReader reader;
  private final WordIds words = ModelBuilder.markers();

  /** The 1-gram of {@link #CAPITAL_UNKNOWN}, which waits until the others show what it means. */
  private @Nullable Weights capitalUnknown;

  private boolean capitalIsUnknown;

  private record Weights(float logProbability, float backoff) {}

  private Arpa(LineReader reader) {
    this.reader = reader;
  }

  /** Reads a model of any order, pruned or not. */
  public static LanguageModel read(Path file, Workspace workspace) {
    try (LineReader reader = LineReader.open(file)) {
      return new Arpa(reader).model(file.toFile().length() / FEWEST_BYTES_AN_NGRAM, workspace);
    }
  }

  private LanguageModel model(long mostReserved, Workspace workspace) {
    skipPreamble();
    String line;
    var counts = new LongArrayList();
    for (line = nextLine(); line.startsWith("ngram"); line = nextLine()) {
      Matcher count = COUNT.matcher(line.strip());
      if (!count.matches() || Integer.parseInt(count.group(1)) != counts.size() + 1) {
        throw reader.error("expected 'ngram " + (counts.size() + 1) + "=COUNT'");
      }
      counts.add(Long.parseLong(count.group(2)));
    }
    if (counts.isEmpty() || counts.size() > LanguageModel.MAX_ORDER) {
      throw reader.error("the order must be from 1 to " + LanguageModel.MAX_ORDER);
    }
    long expected = Math.min(mostReserved, counts.longStream().sum());
    var model = new ModelBuilder(counts.size(), words, expected, workspace);
    for (int length = 1; length <= counts.size(); length++) {
      expect("\\" + length + "-grams:", line);
      long found = 0;
      var ids = new int[length];
      for (line = nextLine(); !line.startsWith("\\"); line = nextLine()) {
        addEntry(line, ids, length == counts.size(), model);
        found++;
      }
      if (found != counts.getLong(length - 1)) {
        throw reader.error(
            "the header promises "
                + counts.getLong(length - 1)
                + " "
                + length
                + "-grams, but there are "
                + found);
      }
      if (length == 1) {
        completeMarkers(model, counts.size() == 1);
      }
    }
    expect("\\end\\", line);
    return model.build();
  }

  private void skipPreamble() {
    for (String line = reader.next(); line != null; line = reader.next()) {
      String text = String.join(" ", Lines.split(line));
      if (text.equals("\\data\\")) {
        return;
      }
      if (text.matches("[iq]ARPA( [0-9 ]*)?")) {
        throw reader.error(
            "this is IRSTLM's "
                + text.substring(0, 5)
                + ", whose numbers are not ARPA's probabilities; convert it with compile-lm"
                + " --text=yes");
      }
      if (text.startsWith("mmap lm ")) {
        throw reader.error(
            "this is KenLM's binary format; give the ARPA file that it was made from");
      }
    }
    throw new InputException(reader.name() + " is not an ARPA model: it has no \\data\\ line");
  }

  private void completeMarkers(ModelBuilder model, boolean top) {
    if (capitalUnknown != null) {
      capitalIsUnknown = !model.has(EMPTY, LanguageModel.UNKNOWN);
      int id = capitalIsUnknown ? LanguageModel.UNKNOWN : words.add(CAPITAL_UNKNOWN);
      add(new int[] {id}, capitalUnknown, top, model);
    }
    if (!model.has(EMPTY, LanguageModel.END)) {
      throw reader.error("the 1-grams lack </s>");
    }
    if (!model.has(EMPTY, LanguageModel.BEGIN)) {
      model.add(EMPTY, LanguageModel.BEGIN, LanguageModel.NEVER);
    }
    if (!model.has(EMPTY, LanguageModel.UNKNOWN)) {
      model.add(EMPTY, LanguageModel.UNKNOWN, MISSING_UNKNOWN);
    }
  }

  private void addEntry(String line, int[] ids, boolean top, ModelBuilder model) {
    // Other tools let a no-break space stand inside a word, so only these separate fields.
    var fields = new StringTokenizer(Lines.normalize(line), " \t\r");
    int extra = fields.countTokens() - ids.length;
    if (extra != 1 && extra != 2) {
      throw reader.error(
          "expected a log probability, " + ids.length + " words, and perhaps a back-off weight");
    }
    float logProbability = number(fields.nextToken());
    if (logProbability > ROUNDING) {
      throw reader.error("a log probability cannot be above 0");
    }
    boolean waits = false;
    for (int i = 0; i < ids.length; i++) {
      String word = fields.nextToken();
      if (word.equals(CAPITAL_UNKNOWN) && (ids.length == 1 || capitalIsUnknown)) {
        waits = ids.length == 1;
        ids[i] = LanguageModel.UNKNOWN;
      } else {
        ids[i] = ids.length == 1 ? words.add(word) : words.find(word);
      }
      if (ids[i] == WordIds.UNKNOWN) {
        throw reader.error("'" + word + "' is not among the 1-grams");
      }
    }
    var weights = new Weights(logProbability, extra == 2 ? number(fields.nextToken()) : 0);
    if (waits) {
      capitalUnknown = weights;
    } else {
      add(ids, weights, top, model);
    }
  }

  private static void add(int[] ids, Weights weights, boolean top, ModelBuilder model) {
    int context = model.context(ids, 0, ids.length - 1);
    // Two spellings of an accent are one word here; the first entry stands for both.
    if (!model.has(context, ids[ids.length - 1])) {
      int state = model.add(context, ids[ids.length - 1], weights.logProbability());
      if (!top) {
        model.setBackoff(state, weights.backoff());
      }
    }
  }

  private float number(String field) {
    try {
      double value = field.equals("-inf") ? -99 : Double.parseDouble(field);
      if (!(Math.abs(value) <= LARGEST_LOG)) {
        throw reader.error("'" + field + "' is not a finite number within a million of 0");
      }
      return (float) (value * LN_10);
    } catch (NumberFormatException e) {
      throw reader.error("'" + field + "' is not a number");
    }
  }

  private void expect(String expected, String line) {
    if (!Lines.split(line).equals(Lines.split(expected))) {
      throw reader.error("expected " + expected);
    }
  }

  private String nextLine() {
    for (String line = reader.next(); line != null; line = reader.next()) {
      if (!Lines.isBlank(line)) {
        // Not trim(), since a word may end in a control character.
        return line.stripLeading();
      }
    }
    throw reader.error("the model is cut short: it has no \\end\\ line");
  }

  /** Writes a model. The n-grams of each order come in a fixed order, but not a sorted one. */
  public static void write(LanguageModel model, Writer out, Workspace workspace)
      throws IOException {
    // The arc that leads to each state spells that state.
    MappedInts origins = MappedInts.zeros(2L * model.stateCount(), workspace);
    var counts = new long[model.order() + 1];
    model.arcs.forEach(
        (key, arc) -> {
          int length = model.depth(high(key)) + 1;
          counts[length]++;
          if (length < model.order()) {
            origins.set(2L * LanguageModel.state(arc), high(key));
            origins.set(2L * LanguageModel.state(arc) + 1, low(key));
          }
        });
    out.write("\\data\\\n");
    for (int length = 1; length <= model.order(); length++) {
      out.write("ngram " + length + "=" + counts[length] + "\n");
    }
    for (int length = 1; length <= model.order(); length++) {
      out.write("\n\\" + length + "-grams:\n");
      writeSection(model, length, origins, out);
    }
    out.write("\n\\end\\\n");
  }

  private static void writeSection(
      LanguageModel model, int length, MappedInts origins, Writer out) {
    var line = new StringBuilder();
    model.arcs.forEach(
        (key, arc) -> {
          if (model.depth(high(key)) + 1 != length) {
            return;
          }
          line.setLength(0);
          line.append((float) (LanguageModel.logProbability(arc) / LN_10)).append('\t');
          spell(model, high(key), origins, line);
          line.append(model.words.word(low(key)));
          if (length < model.order()) {
            line.append('\t').append((float) (model.backoff(LanguageModel.state(arc)) / LN_10));
          }
          try {
            out.append(line.append('\n'));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private static void spell(LanguageModel model, int state, MappedInts origins, StringBuilder to) {
    if (state != EMPTY) {
      spell(model, origins.get(2L * state), origins, to);
      to.append(model.words.word(origins.get(2L * state + 1))).append(' ');
    }
  }
}
