package trellis.bench.models;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;
import trellis.kernels.cuda.tuning.Tuning.Outcome;

class TuningSweepTest {
  private static Outcome product(String name, String candidate, String fault, boolean chosen) {
    return new Outcome("product " + name + " BF16>BF16 8,8,8", candidate, 1, fault, chosen);
  }

  @Test
  void theBestDefaultOfAKindWinsMostOftenAndNeverFails() {
    List<Outcome> outcomes =
        List.of(
            product("8x8x8 NT+bias", "cuBLASLt 1", "", false),
            product("8x8x8 NT+bias", "wgmma", "", true),
            product("16x8x8 NT", "cuBLASLt 2", "", false),
            product("16x8x8 NT", "wgmma", "", true),
            product("24x8x8 NT", "cuBLASLt 2", "", false),
            product("24x8x8 NT", "cuBLASLt 3", "", true),
            product("24x8x8 NT", "wgmma", "off by 1", false),
            product("8x8x8 NT fp8", "cuBLASLt 4", "", true),
            new Outcome("norm backward BF16[8, 8]", "2 rows", 2, "", false),
            new Outcome("norm backward BF16[8, 8]", "1 rows", 1, "", true));
    assertEquals(
        List.of(
            "norm backward, 2 rows: chosen for 0 of 1",
            "norm backward, 1 rows: chosen for 1 of 1: the best default",
            "product NT, cuBLASLt: chosen for 1 of 3: the best default",
            "product NT, wgmma: chosen for 2 of 3, but failed 1",
            "product NT fp8, cuBLASLt: chosen for 1 of 1: the best default"),
        TuningSweep.summary(outcomes).stream()
            .map(
                row -> row.get("problem") + ", " + row.get("candidate") + ": " + row.get("verdict"))
            .toList());
  }
}
