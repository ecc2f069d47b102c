package trellis.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SafetensorsTest {
  @TempDir Path folder;

  private Path file(String header, float... values) throws IOException {
    byte[] text = header.getBytes(UTF_8);
    ByteBuffer bytes =
        ByteBuffer.allocate(8 + text.length + 4 * values.length).order(LITTLE_ENDIAN);
    bytes.putLong(text.length).put(text).asFloatBuffer().put(values);
    return Files.write(folder.resolve("given"), bytes.array());
  }

  @Test
  void writesAndReadsTheSpecifiedLayout() throws IOException {
    Path given =
        file(
            "{\"w\":{\"dtype\":\"F32\",\"shape\":[2,2],\"data_offsets\":[0,16]}}       ",
            1,
            -0f,
            Float.NaN,
            4);
    HostTensor tensor = Safetensors.read(given).get("w");
    assertEquals(2, tensor.rows());
    assertArrayEquals(new float[] {1, -0f, Float.NaN, 4}, tensor.values());
    Safetensors.write(folder.resolve("ours"), Map.of("w", tensor));
    assertEquals(-1, Files.mismatch(given, folder.resolve("ours")));
  }

  @Test
  void readsHalfPrecisionLazilyAndPassesOverOtherTensors() throws IOException {
    // Each float holds two values of 16 bits: 1 and -2.5, then the least subnormal and infinity.
    Path given =
        file(
            """
            {"half": {"dtype": "F16", "shape": [2, 2], "data_offsets": [0, 8]},
             "brain": {"dtype": "BF16", "shape": [2], "data_offsets": [8, 12]},
             "ids": {"dtype": "I32", "shape": [1], "data_offsets": [12, 16]}}
            """,
            Float.intBitsToFloat(0xC100_3C00),
            Float.intBitsToFloat(0x7C00_0001),
            Float.intBitsToFloat(0xC020_3F80),
            0);
    StoredTensor half;
    try (Safetensors.Mapped mapped = Safetensors.open(given)) {
      half = mapped.tensors().get("half");
      assertArrayEquals(
          new float[] {1, -2.5f, 0x1p-24f, Float.POSITIVE_INFINITY}, half.toHost().values());
      float[] middle = new float[2];
      half.read(1, 2, middle);
      assertArrayEquals(new float[] {-2.5f, 0x1p-24f}, middle);
      assertArrayEquals(new float[] {1, -2.5f}, mapped.tensors().get("brain").toHost().values());
      assertEquals(List.of("ids"), mapped.others());
    }
    assertThrows(IllegalStateException.class, half::toHost);
    assertThrows(Safetensors.Damaged.class, () -> Safetensors.read(given));
  }

  @Test
  void aHeaderCannotClaimMoreMemoryThanTheFileHas() throws IOException {
    String one = "{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}";
    for (String header :
        new String[] {
          "{\"a\":" + one + ",\"b\":" + one + "}",
          "{\"a\":{\"dtype\":\"F32\",\"shape\":[2000000000,2000000000],\"data_offsets\":[0,8]}}",
          "[".repeat(100_000)
        }) {
      Path given = file(header, 1, 2);
      assertThrows(Safetensors.Damaged.class, () -> Safetensors.read(given));
    }
  }

  @Test
  void damageGivesOneLineOrATensorOfTheRightSize() throws IOException {
    Path file = folder.resolve("fuzzed");
    Safetensors.write(file, Map.of("w", new HostTensor(2, 3, new float[6])));
    byte[] whole = Files.readAllBytes(file);
    SplittableRandom random = new SplittableRandom(1);
    for (int trial = 0; trial < 1000; trial++) {
      byte[] bytes =
          Arrays.copyOf(whole, trial % 4 == 0 ? random.nextInt(whole.length) + 1 : whole.length);
      bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      Files.write(file, bytes);
      try {
        assertEquals(6, Safetensors.read(file).values().iterator().next().values().length);
      } catch (Safetensors.Damaged e) {
        assertTrue(e.getMessage().startsWith(file.toString()) && !e.getMessage().contains("\n"));
      }
    }
  }
}
