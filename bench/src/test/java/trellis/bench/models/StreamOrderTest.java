package trellis.bench.models;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.engine.ranks.Ranks;
import trellis.kernels.Attention;
import trellis.kernels.Buffer;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Embedding;
import trellis.kernels.Evaluate;
import trellis.kernels.Gate;
import trellis.kernels.GradientBatch;
import trellis.kernels.Loss;
import trellis.kernels.Matmul;
import trellis.kernels.Matrix;
import trellis.kernels.Normalization;
import trellis.kernels.Op;
import trellis.kernels.Quantize;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSettings.Switches;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.NormSpec;

/**
 * Shows that no order in which a GPU may run its streams changes a result: whenever two operations
 * share memory and one of them writes it, the later one's stream has waited for the earlier.
 */
class StreamOrderTest {
  private record Access(Op op, Matrix matrix, boolean writes, LaneClocks.Time time) {}

  private final Map<Buffer, Map<Integer, List<Access>>> accessesByLane = new HashMap<>();
  private boolean usedASpareLane;
  private final List<String> races = new ArrayList<>();

  /** An operation that is not listed counts as writing all its operands. */
  private static Stream<Matrix> outputs(Op any) {
    return switch (any) {
      case Matmul.Forward op -> Stream.of(op.y());
      case Matmul.Scaled op -> Stream.of(op.y());
      case Matmul.InputGradient op -> Stream.of(op.dx());
      case Matmul.InputGradientThroughRelu op -> Stream.of(op.dx());
      case Matmul.WeightGradient op -> Stream.of(op.dWeights(), op.dBias());
      case GradientBatch op -> op.members().stream().flatMap(StreamOrderTest::outputs);
      case Quantize op ->
          op.casts().stream()
              .flatMap(
                  c ->
                      Stream.of(
                          c.rounded(), c.transposed(), c.scale(), c.partialSums(), c.signs()));
      case Normalization.Forward op -> Stream.of(op.sum(), op.out(), op.statistics());
      case Normalization.Backward op -> Stream.of(op.dResidual(), op.dBranch(), op.partials());
      case Normalization.ParameterGradients op -> Stream.of(op.dGain(), op.dShift(), op.dBias());
      case Attention.Forward op -> Stream.of(op.out(), op.statistics());
      case Attention.Backward op ->
          Stream.of(op.gradients().q(), op.gradients().k(), op.gradients().v(), op.scratch());
      case Gate.Forward op -> Stream.of(op.out());
      case Gate.Backward op -> Stream.of(op.dLogit(), op.dA(), op.dB());
      case Embedding.Forward op -> Stream.of(op.out());
      case Embedding.Backward op -> Stream.of(op.dTable());
      case Loss.Smoothed op -> Stream.of(op.logits(), op.losses());
      case Evaluate op -> op.outputs().stream().map(Evaluate.Output::matrix);
      case Elementwise.Copy op -> Stream.of(op.to());
      default -> any.operands().stream();
    };
  }

  private void check(Op op, LaneClocks lanes) {
    LaneClocks.Time now = lanes.tick();
    List<Matrix> written = outputs(op).filter(Objects::nonNull).toList();
    for (Matrix matrix : op.operands()) {
      boolean writes = written.contains(matrix);
      var earlier = accessesByLane.computeIfAbsent(matrix.buffer().storage(), _ -> new HashMap<>());
      for (List<Access> ofLane : earlier.values()) {
        for (int i = ofLane.size() - 1; i >= 0 && !lanes.follows(ofLane.get(i).time()); i--) {
          Access other = ofLane.get(i);
          if ((writes || other.writes()) && matrix.overlaps(other.matrix())) {
            races.add("%s and %s share %s".formatted(other.op().name(), op.name(), matrix));
          }
        }
      }
      earlier
          .computeIfAbsent(now.lane(), _ -> new ArrayList<>())
          .add(new Access(op, matrix, writes, now));
    }
    usedASpareLane |= now.lane() > 1;
  }

  private DryTraining watched(ModelCase workload, DryGpu gpu, float consistency) {
    gpu.observe(op -> check(op, gpu.lanes));
    return new DryTraining(workload, gpu.device, consistency);
  }

  private void assertNoRace() {
    assertEquals(List.of(), races.stream().distinct().limit(5).toList());
    assertTrue(usedASpareLane);
  }

  @ParameterizedTest
  @CsvSource({
    "tiny+t, BF16, true",
    "small+t, BF16, true",
    "small+t, BF16, false",
    "big, BF16, true",
    "big+t, FP8, true"
  })
  void everyPassOfTrainingIsInOrder(String name, DataType products, boolean batchesGradients) {
    watched(ModelCase.named(name), new DryGpu(products, batchesGradients), 0).captureAll();
    assertNoRace();
  }

  @ParameterizedTest
  @CsvSource({
    "BF16, SWIGLU, RMS, ROPE, true",
    "BF16, GELU, LAYER, LEARNED, true",
    "BF16, RELU, RMS, SINUSOIDAL, false",
    "FP8, SWISH, LAYER, ROPE, true"
  })
  void soIsEverySwitch(
      DataType products,
      Activation activation,
      NormSpec.Kind norm,
      ModelSettings.Positions positions,
      boolean preNorm) {
    var switches = new Switches(activation, norm, positions, true, 2, 0, 0, true, true);
    var shape = new ModelSettings(2, 512, 1024, 4, 0.1f, preNorm, switches).shape();
    watched(new ModelCase(shape, 10_240, 168, 24, 12), new DryGpu(products, true), 1).captureAll();
    assertNoRace();
  }

  @ParameterizedTest
  @CsvSource({
    "BF16, 0, false",
    "BF16, 0, true",
    "FP8, 0, true",
    "BF16, 16, false",
    "BF16, 16, true"
  })
  void soIsALanguageModel(DataType products, int rank, boolean recomputes) {
    DryGpu gpu = new DryGpu(products, true);
    gpu.observe(op -> check(op, gpu.lanes));
    Transformer model = LanguageCase.named("check").declaredForTraining(gpu.device, rank);
    model.recomputeLayers(recomputes);
    DryTraining.ofText(model).captureAll();
    assertNoRace();
  }

  @Test
  void soAreTheSumsOverRanks() {
    DryGpu gpu = new DryGpu(DataType.BF16, true);
    DryTraining training = watched(ModelCase.named("small+t"), gpu, 0);
    training.updater.shareWith(new FirstOfTwo(gpu.device));
    training.captureAll();
    assertNoRace();
  }

  @Test
  void aMissingWaitIsFound() {
    DryGpu gpu = new DryGpu(DataType.BF16, true);
    gpu.lanes.forget(1);
    watched(ModelCase.named("check+t"), gpu, 0).updater.reserveMemory();
    assertFalse(races.isEmpty());
  }

  private record FirstOfTwo(Device device) implements Ranks {
    @Override
    public int index() {
      return 0;
    }

    @Override
    public int count() {
      return 2;
    }

    @Override
    public double[] sum(double... values) {
      return Arrays.stream(values).map(value -> 2 * value).toArray();
    }

    @Override
    public void sum(Matrix values) {
      device.run(new Elementwise.Zero(values)); // It stands for any write in place.
    }

    @Override
    public List<byte[]> exchange(byte[] mine) {
      return List.of(mine, mine);
    }
  }
}
