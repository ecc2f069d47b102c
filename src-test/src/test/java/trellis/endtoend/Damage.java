package trellis.endtoend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import trellis.endtoend.Command.Result;

/** Seeded changes to a file, and what a command may make of them. */
final class Damage {
  /** Set {@code -Dtrellis.fuzz=N} to try N times as many. */
  static final int EFFORT = Integer.getInteger("trellis.fuzz", 1);

  private static final long MOST_ALLOCATED = 512L << 20;
  private static final Pattern FIELD = Pattern.compile("\"[^\"\n]*\"|-?[0-9][0-9.E-]*|\\w+|\\S");
  private static final List<String> FIELDS =
      List.of(
          "",
          "0",
          "-1",
          "2147483647",
          "999999999",
          "999999999999",
          "1e308",
          "-1e999",
          "1e-320",
          "NaN",
          "\"NaN\"",
          "null",
          "true",
          "[]",
          "[null]",
          "{}",
          "\"\"",
          "\"../x\"",
          "\\",
          "\n",
          "\0",
          "\u001b[2J",
          "(",
          ")",
          "\"",
          "=",
          "#",
          "</w>",
          "<s>",
          "-NONE-",
          "(".repeat(5000),
          "[".repeat(5000),
          "x".repeat(5000));
  private static final int[] INTS = {
    0,
    1,
    2,
    3,
    -1,
    -2,
    1 << 28,
    Integer.MAX_VALUE,
    Integer.MIN_VALUE,
    Float.floatToIntBits(Float.NaN)
  };

  private final Random random = new Random(1);

  /** Mostly changes a whole field, since a parser soon refuses a stray byte. */
  byte[] toText(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    List<MatchResult> fields = FIELD.matcher(text).results().toList();
    if (fields.isEmpty() || random.nextInt(4) == 0) {
      return toBytes(bytes);
    }
    MatchResult field = pick(fields);
    String other = random.nextInt(6) == 0 ? pick(fields).group() : pick(FIELDS);
    return (text.substring(0, field.start()) + other + text.substring(field.end())).getBytes(UTF_8);
  }

  /** Cuts the file, flips a bit, or overwrites some of its ints, in its header or anywhere. */
  byte[] toBytes(byte[] bytes) {
    byte[] changed = bytes.clone();
    int kind = random.nextInt(8);
    if (kind == 0 || bytes.length < 8) {
      return Arrays.copyOf(bytes, random.nextInt(bytes.length + 1));
    } else if (kind == 1) {
      changed[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
      return changed;
    }
    ByteBuffer ints =
        ByteBuffer.wrap(changed)
            .order(random.nextInt(4) == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
    int count = kind == 2 ? Math.min(8, bytes.length / 4) : bytes.length / 4;
    int value = INTS[random.nextInt(INTS.length)];
    for (int left = kind < 5 ? 1 : 1 + count / 20; left > 0; left--) {
      ints.putInt(4 * random.nextInt(count), value);
    }
    return changed;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Runs a command, which must succeed or refuse with a short plain line, in little memory. */
  static Result endured(String what, Supplier<Result> command) {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getTotalThreadAllocatedBytes();
    Result result = command.get();
    String said = what + ": " + result.err();
    assertTrue(threads.getTotalThreadAllocatedBytes() - before < MOST_ALLOCATED, said);
    if (result.exitCode() != 0) {
      assertEquals(2, result.exitCode(), said);
      result.refused();
      assertTrue(result.err().lines().toList().getLast().matches("\\P{Cc}{20,1100}"), said);
    }
    return result;
  }
}
