package trellis.nmt.huggingface;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads one of Python's pickles as data. What the pickle would call is only named, in a {@link
 * Call}, and nothing is run. Damage throws {@link IllegalArgumentException}.
 *
 * <p>Its values can share parts and hold themselves, so none but a string may be hashed or printed.
 */
final class Pickle {
  /** A function or a class, such as {@code torch.FloatStorage}. */
  record Global(String name) {}

  /** A call that was not made, or a dictionary. It has the keys and values that were put in it. */
  record Call(String function, List<?> arguments, List<Object> items) {}

  /** What the file stores outside the pickle. */
  record Reference(List<?> parts) {}

  static final String DICTIONARY = "collections.OrderedDict";

  /** Stands for None, and for the values that no tensor needs. */
  private static final Object OTHER = new Object();

  private final ByteBuffer in;
  private final Set<String> allowed;
  private final List<Object> stack = new ArrayList<>();
  private final Deque<Integer> marks = new ArrayDeque<>();
  private final Map<Integer, Object> memo = new HashMap<>();

  private Pickle(ByteBuffer in, Set<String> allowed) {
    this.in = in.order(LITTLE_ENDIAN);
    this.allowed = allowed;
  }

  /** The next pickle's value. It may name only the {@code allowed} globals. */
  static Object read(ByteBuffer in, Set<String> allowed) {
    try {
      var pickle = new Pickle(in, allowed);
      for (int code = in.get() & 0xFF; code != '.'; code = in.get() & 0xFF) {
        pickle.step(code);
      }
      return pickle.pop();
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException("it is cut short", e);
    }
  }

  // The names are those of Python's pickletools.
  private void step(int code) {
    switch (code) {
      case 0x80 -> in.get(); // PROTO
      case 0x95 -> in.getLong(); // FRAME
      case '(' -> marks.push(stack.size()); // MARK
      case 'N', 0x88, 0x89 -> stack.add(OTHER); // NONE, NEWTRUE, NEWFALSE
      case 'K' -> stack.add(in.get() & 0xFFL); // BININT1
      case 'M' -> stack.add(in.getShort() & 0xFFFFL); // BININT2
      case 'J' -> stack.add((long) in.getInt()); // BININT
      case 0x8A -> stack.add(number(bytes(in.get() & 0xFF))); // LONG1
      case 'G' -> stack.add(in.getDouble()); // BINFLOAT
      case 'X', 'T' -> stack.add(text(in.getInt())); // BINUNICODE, BINSTRING
      case 0x8C, 'U' -> stack.add(text(in.get() & 0xFF)); // Their SHORT forms.
      case ')', ']' -> stack.add(new ArrayList<>()); // EMPTY_TUPLE, EMPTY_LIST
      case 0x85, 0x86, 0x87 -> stack.add(popFrom(stack.size() - (code - 0x84))); // TUPLE1 to 3
      case 't' -> stack.add(popFrom(mark())); // TUPLE
      case '}' -> stack.add(new Call(DICTIONARY, List.of(), new ArrayList<>())); // EMPTY_DICT
      case 'a' -> fill(stack.size() - 1); // APPEND
      case 's' -> fill(stack.size() - 2); // SETITEM
      case 'e', 'u' -> fill(mark()); // APPENDS, SETITEMS
      case 'q' -> memo.put(in.get() & 0xFF, top()); // BINPUT
      case 'r' -> memo.put(in.getInt(), top()); // LONG_BINPUT
      case 0x94 -> memo.put(memo.size(), top()); // MEMOIZE
      case 'h' -> stack.add(as(Object.class, memo.get(in.get() & 0xFF))); // BINGET
      case 'j' -> stack.add(as(Object.class, memo.get(in.getInt()))); // LONG_BINGET
      case 'c' -> stack.add(global(line(), line())); // GLOBAL
      case 0x93 -> { // STACK_GLOBAL
        String name = as(String.class, pop());
        stack.add(global(as(String.class, pop()), name));
      }
      case 'R' -> { // REDUCE
        List<?> arguments = as(List.class, pop());
        stack.add(new Call(as(Global.class, pop()).name(), arguments, new ArrayList<>()));
      }
      case 'Q' -> stack.add(new Reference(as(List.class, pop()))); // BINPERSID
      case 'b' -> pop(); // BUILD
      default -> throw damaged();
    }
  }

  private Global global(String module, String name) {
    String whole = module + "." + name;
    if (!allowed.contains(whole)) {
      throw new IllegalArgumentException(
          "it asks to run " + whole + ", but only plain tensors are read");
    }
    return new Global(whole);
  }

  /** Moves the top of the stack, from an index on, into the list or dictionary below it. */
  @SuppressWarnings("unchecked")
  private void fill(int from) {
    List<Object> items = popFrom(from);
    List<Object> into = top() instanceof Call call ? call.items() : as(List.class, top());
    into.addAll(items);
  }

  private int mark() {
    return as(Integer.class, marks.poll());
  }

  private List<Object> popFrom(int from) {
    if (from < 0 || from > stack.size()) {
      throw damaged();
    }
    List<Object> top = stack.subList(from, stack.size());
    List<Object> items = new ArrayList<>(top);
    top.clear();
    return items;
  }

  private Object pop() {
    return popFrom(stack.size() - 1).getFirst();
  }

  private Object top() {
    return at(stack, stack.size() - 1, Object.class);
  }

  /** A number too large for a long, such as the magic one, gives its low bits. */
  private static long number(byte[] bytes) {
    long value = bytes.length > 0 && bytes[bytes.length - 1] < 0 ? -1 : 0;
    for (int i = bytes.length - 1; i >= 0; i--) {
      value = (value << Byte.SIZE) | (bytes[i] & 0xFF);
    }
    return value;
  }

  private String line() {
    var text = new StringBuilder();
    for (byte next = in.get(); next != '\n'; next = in.get()) {
      if (text.append((char) (next & 0xFF)).length() > 200) {
        throw damaged();
      }
    }
    return text.toString();
  }

  private String text(int length) {
    return new String(bytes(length), UTF_8);
  }

  private byte[] bytes(int length) {
    if (length < 0 || length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    byte[] bytes = new byte[length];
    in.get(bytes);
    return bytes;
  }

  /** An item of a tuple, which must be there and of this type. */
  static <T> T at(List<?> items, int index, Class<T> type) {
    return as(type, index >= 0 && index < items.size() ? items.get(index) : null);
  }

  static <T> T as(Class<T> type, @Nullable Object value) {
    if (value == null || !type.isInstance(value)) {
      throw damaged();
    }
    return type.cast(value);
  }

  static IllegalArgumentException damaged() {
    return new IllegalArgumentException("it is damaged, or not PyTorch's");
  }
}
