package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import jcuda.JCudaVersion;
import jcuda.LibUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.endtoend.Command.Result;
import trellis.kernels.testing.Backend;
import trellis.text.Lines;

class CudaTest {
  @TempDir static Path shared;
  private static Corpus corpus;
  @TempDir Path folder;

  /** Short sentences, since the simulator is slow to search. */
  @BeforeAll
  static void writeCorpus() {
    corpus =
        Corpus.of(
            shared,
            List.of("der Hund rennt", "die Katze schläft", "der Hund schläft hier"),
            List.of("the dog runs", "the cat sleeps", "the dog sleeps here"));
  }

  private static Command small(Command train) {
    return train
        .without("--test")
        .set("--max-tokens 64 --max-update 6 --validate-interval-updates 3 --beam 2");
  }

  private void assertLossesTrackTheCpus(
      Command train, String device, double tolerance, String... phases) {
    train.with("--out", folder.resolve("cpu")).run().succeeded();
    train.with("--out", folder.resolve("gpu")).set(device).run().succeeded();
    for (String phase : phases) {
      for (String figure : List.of("loss", "valid_loss")) {
        List<Double> expected = Runs.series(folder.resolve("cpu"), phase, figure);
        List<Double> found = Runs.series(folder.resolve("gpu"), phase, figure);
        assertEquals(2, found.size());
        assertTrue(found.getLast() < found.getFirst());
        for (int i = 0; i < found.size(); i++) {
          assertEquals(expected.get(i), found.get(i), tolerance, phase + " " + figure);
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"f32, 0.001", "bf16, 0.05"})
  void softTemplatesTrainAndTranslateAsOnTheCpu(String precision, double tolerance) {
    Backend.CUDA_F32.open().close();
    String device = "--device cuda --precision " + precision;
    assertLossesTrackTheCpus(
        small(corpus.softTemplate(folder)), device, tolerance, "predictor", "model");
    Path run = folder.resolve("gpu");
    String input = Corpus.text(corpus.lines("valid.de"));
    List<String> outputs = Command.translate(run).set(device).run(input).lines();
    assertEquals(Lines.read(run.resolve("valid.hyp")), outputs);
    if (precision.equals("f32")) {
      assertEquals(Command.translate(run).run(input).lines(), outputs);
    }
  }

  @Test
  void jcublasTrainsAsTheCpuDoes() {
    Backend.CUDA_F32.open().close();
    assumeTrue(
        "required".equals(System.getProperty("trellis.jcublas")) || loads("libcublas.so.12"),
        "JCublas needs libcublas.so.12");
    assertLossesTrackTheCpus(
        small(corpus.transformer(folder)).set("--stop-after model"),
        "--device cuda --gemm jcublas",
        0.05,
        "model");
  }

  private static boolean loads(String library) {
    try {
      SymbolLookup.libraryLookup(library, Arena.global());
      return true;
    } catch (IllegalArgumentException absent) {
      return false;
    }
  }

  @Test
  void aLibraryThatAnotherProcessIsUnpackingIsLeftAlone() throws Exception {
    Backend.CUDA_F32.open().close();
    Path temporary = Files.createDirectory(folder.resolve("tmp"));
    String name = LibUtils.createPlatformLibraryName("JCudaDriver-" + JCudaVersion.get());
    Path unfinished = Files.createFile(temporary.resolve(LibUtils.createLibraryFileName(name)));
    ProcessBuilder doctor = Command.of("doctor").process("-Djava.io.tmpdir=" + temporary);
    String found = Child.run(doctor, folder).succeeded().out();
    assertTrue(found.contains(", sm_"), found);
    try (Stream<Path> left = Files.list(temporary)) {
      assertEquals(List.of(unfinished), left.toList());
    }
  }

  @Test
  void withNoGpuCudaIsRefusedAndNeverFallsBack() throws Exception {
    ProcessBuilder train = corpus.transformer(folder.resolve("run")).set("--device cuda").process();
    train.environment().keySet().removeAll(Set.of("LD_LIBRARY_PATH", "LD_PRELOAD"));
    train.environment().put("CUDA_VISIBLE_DEVICES", "");
    Result result = Child.run(train, folder);
    result.refused();
    assertTrue(result.err().matches("trellis: .*(driver|GPU).*\n"), result.err());
    assertFalse(folder.resolve("run").toFile().exists());
  }
}
