package trellis.text.pretrained;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Walks the fields of a protocol buffer. Damage throws {@link IllegalArgumentException}. */
final class Protobuf {
  private static final int VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5;

  private final byte[] bytes;
  private final int limit;
  private int at;
  private int field;
  private int start;
  private long value;

  Protobuf(byte[] bytes) {
    this(bytes, 0, bytes.length);
  }

  private Protobuf(byte[] bytes, int from, int limit) {
    this.bytes = bytes;
    this.at = from;
    this.limit = limit;
  }

  /** Moves to the next field, if there is one. */
  boolean next() {
    if (at == limit) {
      return false;
    }
    long key = varint();
    field = (int) (key >>> 3);
    int type = (int) (key & 7);
    value = type == VARINT || type == DELIMITED ? varint() : 0;
    long length =
        switch (type) {
          case VARINT -> 0;
          case FIXED64 -> Long.BYTES;
          case DELIMITED -> value;
          case FIXED32 -> Integer.BYTES;
          default -> throw new IllegalArgumentException("it is not a protocol buffer");
        };
    if (length < 0 || length > limit - at) {
      throw new IllegalArgumentException("it is cut short");
    }
    start = at;
    at += (int) length;
    return true;
  }

  private long varint() {
    long number = 0;
    for (int shift = 0; shift < Long.SIZE && at < limit; shift += 7) {
      byte part = bytes[at++];
      number |= (part & 0x7FL) << shift;
      if (part >= 0) {
        return number;
      }
    }
    throw new IllegalArgumentException("it is cut short");
  }

  int field() {
    return field;
  }

  int asInt() {
    return (int) value;
  }

  boolean asBoolean() {
    return value != 0;
  }

  float asFloat() {
    if (at - start != Float.BYTES) {
      throw new IllegalArgumentException("a score is not a number");
    }
    return ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).getFloat(start);
  }

  String asString() {
    return new String(bytes, start, at - start, UTF_8);
  }

  byte[] asBytes() {
    return Arrays.copyOfRange(bytes, start, at);
  }

  Protobuf asMessage() {
    return new Protobuf(bytes, start, at);
  }

  /** Makes a message, a field at a time. */
  static final class Writer {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Writer putInt(int field, int number) {
      varint((field << 3) | VARINT);
      varint(number);
      return this;
    }

    Writer putBoolean(int field, boolean truth) {
      return putInt(field, truth ? 1 : 0);
    }

    Writer putFloat(int field, float number) {
      varint((field << 3) | FIXED32);
      out.writeBytes(ByteBuffer.allocate(4).order(LITTLE_ENDIAN).putFloat(number).array());
      return this;
    }

    Writer putBytes(int field, byte[] content) {
      varint((field << 3) | DELIMITED);
      varint(content.length);
      out.writeBytes(content);
      return this;
    }

    private void varint(int number) {
      long left = number;
      for (; (left & ~0x7FL) != 0; left >>>= 7) {
        out.write((int) (left | 0x80));
      }
      out.write((int) left);
    }

    byte[] toBytes() {
      return out.toByteArray();
    }
  }
}
