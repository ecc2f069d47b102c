package trellis.nmt.pipeline;

import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.search.SearchSettings;
import trellis.nmt.training.Schedule;

/** A model's sizes, with a schedule that suits them. */
public enum Preset {
  /** For a few tens of thousands of pairs, and for the CPU. */
  TINY(
      10_000, new ModelSettings(4, 128, 256, 4, 0.3f, false), schedule(8000, 8192, 1, 5e-3f, 2000)),
  /** The paper's, for IWSLT14. */
  SMALL(
      10_000,
      new ModelSettings(6, 512, 1024, 4, 0.3f, false),
      schedule(50_000, 4096, 1, 5e-4f, 4000)),
  /** The paper's, for LDC and ASPEC. */
  BASE(
      40_000,
      new ModelSettings(6, 512, 2048, 8, 0.1f, false),
      schedule(100_000, 8192, 3, 7e-4f, 4000)),
  /** The paper's, for WMT14. */
  BIG(
      40_000,
      new ModelSettings(6, 1024, 4096, 16, 0.3f, false),
      schedule(300_000, 6144, 4, 5e-4f, 4000));

  @SuppressWarnings("ImmutableEnumChecker") // It is records all the way down.
  private final Recipe recipe;

  Preset(int merges, ModelSettings shape, Schedule schedule) {
    recipe = new Recipe(merges, 250, shape, schedule, null, 0, SearchSettings.DEFAULT, 1);
  }

  private static Schedule schedule(
      int updates, int tokens, int updateFreq, float rate, int warmup) {
    return new Schedule(updates, tokens, updateFreq, rate, warmup, 0.1f, 1e-4f, 0, 0, 0, 10);
  }

  /** The plain Transformer's recipe. */
  public Recipe recipe() {
    return recipe;
  }
}
