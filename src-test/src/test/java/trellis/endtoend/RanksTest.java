package trellis.endtoend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import trellis.engine.HostTensor;
import trellis.engine.Safetensors;
import trellis.runs.RunFolder;

/** Real ranks under Open MPI, which is kept to shared memory and the loopback interface. */
@Tag("launcher")
@Timeout(300)
class RanksTest {
  private static final String MPIRUN =
      "mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost:2 -n 2"
          + " --mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
          + " --mca mpi_yield_when_idle 1";

  /** mpirun listens on every interface, whichever it uses. In here there is only the loopback. */
  private static final List<String> PRIVATE_NETWORK =
      List.of(
          "unshare",
          "--map-root-user",
          "--net",
          "sh",
          "-c",
          "ip link set lo up && exec \"$@\"",
          "sh");

  private static final String STATE = "model/state.json";

  @TempDir Path folder;
  private Corpus corpus;
  private Process job;

  @BeforeEach
  void requireMpi() {
    boolean found =
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .anyMatch(bin -> Files.isExecutable(Path.of(bin, "mpirun")));
    assertTrue(found || !"required".equals(System.getProperty("trellis.mpi")), "no mpirun");
    assumeTrue(found, "Open MPI's mpirun is not installed");
    corpus = Corpus.demo(folder.resolve("text"));
  }

  @AfterEach
  void endJob() {
    if (job != null) {
      job.descendants().forEach(ProcessHandle::destroyForcibly);
      job.destroyForcibly();
    }
  }

  private static boolean allowsPrivateNetwork() throws IOException, InterruptedException {
    List<String> trial = new ArrayList<>(List.of("env"));
    trial.addAll(PRIVATE_NETWORK);
    trial.add("true");
    return new ProcessBuilder(trial).start().waitFor() == 0;
  }

  private void startTwoRanks(Command command, String... javaOptions) throws Exception {
    List<String> words = new ArrayList<>(allowsPrivateNetwork() ? PRIVATE_NETWORK : List.of());
    words.addAll(List.of(MPIRUN.split(" ", -1)));
    words.addAll(command.process(javaOptions).command());
    job =
        new ProcessBuilder(words)
            .redirectOutput(folder.resolve("out").toFile())
            .redirectError(folder.resolve("err").toFile())
            .start();
  }

  private Command.Result awaitJob() throws IOException, InterruptedException {
    return new Command.Result(
        job.waitFor(),
        Files.readString(folder.resolve("out")),
        Files.readString(folder.resolve("err")));
  }

  /**
   * The root of the mean squared difference between two runs' weights. Keys' biases are left out: a
   * softmax ignores them, so their gradient is pure rounding, which Adam scales up to whole steps.
   */
  private static double distance(Path run, Path other, String name) throws IOException {
    Map<String, HostTensor> theirs = Safetensors.read(other.resolve(name));
    double squares = 0;
    long count = 0;
    for (var tensor : Safetensors.read(run.resolve(name)).entrySet()) {
      if (tensor.getKey().endsWith("kv.bias")) {
        continue;
      }
      float[] a = tensor.getValue().values();
      float[] b = theirs.get(tensor.getKey()).values();
      for (int i = 0; i < a.length; i++, count++) {
        squares += (a[i] - b[i]) * (double) (a[i] - b[i]);
      }
    }
    return Math.sqrt(squares / count);
  }

  @Test
  void twoRanksGiveTheWeightsOfOneProcessWithTwoBatchesAnUpdate() throws Exception {
    Path ranked = folder.resolve("ranked");
    Path accumulated = folder.resolve("accumulated");
    Path halved = folder.resolve("halved");
    startTwoRanks(corpus.softTemplate(ranked).with("--max-update", 6));
    Command alone = corpus.softTemplate(accumulated).with("--max-update", 6);
    Command.Result expected = alone.with("--update-freq", 2).run().succeeded();
    alone.with("--out", halved).with("--stop-after", "model").run().succeeded();
    Command.Result result = awaitJob().succeeded();

    assertEquals(expected.out(), result.out());
    assertEquals(1, result.err().lines().filter(line -> line.startsWith("Ranks: 2")).count());
    for (String phase : List.of("predictor", "model")) {
      String name = phase + ".safetensors";
      double apart = distance(ranked, accumulated, name);
      double control = distance(halved, accumulated, name);
      System.out.println(name + ": " + apart + " apart; with half the batches, " + control);
      assertTrue(apart < 1e-5 && control > 1e-3, name);
      assertEquals(Runs.series(accumulated, phase, "tokens"), Runs.series(ranked, phase, "tokens"));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aKilledRankEndsTheJobAndOneProcessResumesItsLastSave(int victim) throws Exception {
    Path run = folder.resolve("run");
    Command train =
        corpus.transformer(run).set("--validate-interval-updates 1000000 --stop-after model");
    startTwoRanks(train.with("--max-update", 1_000_000), "-Dtrellis.saveSeconds=0");
    int seen = 0;
    while (seen < 3) {
      assertTrue(job.isAlive(), Files.readString(folder.resolve("err")));
      Thread.sleep(20);
      seen = savedUpdate(run);
    }
    List<ProcessHandle> ranks = job.children().toList();
    for (ProcessHandle rank : ranks) {
      String environment =
          Files.readString(Path.of("/proc/" + rank.pid() + "/environ"), ISO_8859_1);
      if (environment.contains("OMPI_COMM_WORLD_RANK=" + victim)) {
        rank.destroyForcibly();
        break;
      }
    }
    assertNotEquals(0, awaitJob().exitCode());
    for (ProcessHandle rank : ranks) {
      assertFalse(rank.onExit().get(60, SECONDS).isAlive());
    }

    int saved = savedUpdate(run);
    assertTrue(saved >= seen);
    Command alone = train.with("--max-update", saved + 2).with("--update-freq", 2);
    assertTrue(alone.run().succeeded().err().contains("after update " + saved));
    Path unbroken = folder.resolve("unbroken");
    alone.with("--out", unbroken).run().succeeded();
    double apart = distance(run, unbroken, Runs.MODEL);
    System.out.println(
        "Rank " + victim + " killed after update " + saved + ": " + apart + " apart");
    assertTrue(apart < 1e-5);
  }

  @Test
  void twoRanksPrepareATreeToStringRunThatOneProcessFinishes() throws Exception {
    Command tat = Toy.TAT.train(corpus, folder.resolve("tat"));
    startTwoRanks(tat.with("--stop-after", "parse"));
    awaitJob().succeeded();
    assertTrue(tat.run().succeeded().err().contains("parse-train: done already"));
  }

  private static int savedUpdate(Path run) {
    return RunFolder.holdsRun(run) && RunFolder.openReadOnly(run).has(STATE)
        ? (int) RunFolder.openReadOnly(run).readJson(STATE, Map.class).get("update")
        : 0;
  }

  @Test
  void badInputEndsEveryRankWithOneMessage() throws Exception {
    corpus.write("train.en", "one line\n");
    startTwoRanks(corpus.transformer(folder.resolve("run")));
    Command.Result result = awaitJob();
    List<String> messages = result.err().lines().filter(l -> l.contains("trellis: ")).toList();
    assertEquals(2, result.exitCode(), result.err());
    assertEquals(1, messages.size(), result.err());
    assertTrue(messages.getFirst().contains("has 1 line"), result.err());
  }
}
