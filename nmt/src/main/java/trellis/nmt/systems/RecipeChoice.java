package trellis.nmt.systems;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.kernels.cuda.attention.AttentionVariant;
import trellis.nmt.checkpoint.AttentionChoice;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.ModelSettings;
import trellis.nmt.checkpoint.ModelSettings.Switches;
import trellis.nmt.checkpoint.TemplateSource;
import trellis.nmt.pipeline.ModelFolder;
import trellis.nmt.pipeline.Preset;
import trellis.nmt.pipeline.Recipe;
import trellis.nmt.pipeline.TemplateSettings;
import trellis.nmt.prompt.Prompt;
import trellis.nmt.shape.Activation;
import trellis.nmt.shape.NormSpec;
import trellis.nmt.training.Schedule;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.settings.DeclaredFlag;
import trellis.pipeline.settings.Flags;
import trellis.text.InputException;
import trellis.text.settings.Flag;

/** The flags that say where a recipe comes from, and are not themselves stored in it. */
record RecipeChoice(
    @Flag(
            name = "--preset",
            help =
                "Sizes and schedule, which the other flags change one by one. The defaults shown"
                    + " are tiny's.")
        @Nullable Preset preset,
    @Flag(
            name = "--finetune-from-model",
            label = "RUN|MODEL",
            help =
                "Start from the vocabulary and weights of a run, an exported model or a Hugging"
                    + " Face one.")
        @Nullable Path parent,
    @Flag(
            name = "--attention",
            label = "NAME|FILE",
            help = "A variant of attention, as in 'trellis bench attention'. Default: standard.")
        @Nullable String attention,
    @Flag(
            name = "--attention-in",
            help = "Default: encoder,decoder for code with hooks, and otherwise all.")
        List<AttentionChoice.Site> attentionSites,
    @Flag(
            name = "--prompt",
            label = "FILE",
            help = "Fine-tune under this prompt, in place of the model's own.")
        @Nullable Path prompt) {
  static final RecipeChoice NONE = new RecipeChoice(null, null, null, List.of(), null);

  private static final List<String> PREDICTION_FLAGS =
      Stream.concat(
              DeclaredFlag.in(TemplateSettings.DEFAULT.depth()).stream().map(d -> d.flag().name()),
              Stream.of("--top-k", "--held-out", "--reference-share", "--noised-share"))
          .toList();

  /** A trained model needs far smaller steps than a random one, and no long warm-up. */
  private static final float FINE_TUNING_RATE = 0.1f;

  private static final int TEXT_WINDOW = 512;
  private static final int FINE_TUNING_WARMUP = 100;
  private static final int FINE_TUNING_PATIENCE = 10;

  /** The flags, over the recipe of the run that resumes, or the preset's, or the parent's. */
  Recipe recipe(boolean templates, @Nullable Recipe resumed, Languages languages, Flags flags) {
    return recipe(templates, resumed, languages, flags, UnaryOperator.identity());
  }

  /** The same for a language model, which by default is built as today's published ones are. */
  Recipe textRecipe(@Nullable Recipe resumed, Flags flags) {
    if (prompt != null) {
      throw new InputException("--system lm learns plain text, under no --prompt");
    }
    Map<String, Object> defaults = new HashMap<>();
    if (resumed == null || preset != null) {
      defaults.putAll(Map.of("--label-smoothing", 0f, "--clip-norm", 1f));
      defaults.putAll(parent == null ? Map.of("--pre-norm", true, "--dropout", 0.1f) : Map.of());
    }
    if (resumed == null) {
      defaults.put("--max-length", TEXT_WINDOW);
      defaults.putAll(
          parent == null
              ? Map.of(
                  "--norm",
                  NormSpec.Kind.RMS,
                  "--positions",
                  ModelSettings.Positions.ROPE,
                  "--activation",
                  Activation.SWIGLU)
              : Map.of());
    }
    RecipeChoice inDecoder =
        new RecipeChoice(
            preset,
            parent,
            attention,
            attention == null ? List.of() : List.of(AttentionChoice.Site.DECODER),
            null);
    var none = new Languages(LanguageTags.UNKNOWN, LanguageTags.UNKNOWN, /* tokenized= */ false);
    Recipe recipe =
        inDecoder.recipe(false, resumed, none, flags.over(new Flags(defaults)), Recipe::forText);
    int most = Math.min(recipe.model().shape().maxPositions(), recipe.schedule().maxTokens());
    if (recipe.maxLength() > most) {
      throw new InputException(
          "--max-length %d is more than --max-tokens or the model's positions allow, which is %d"
              .formatted(recipe.maxLength(), most));
    }
    return recipe;
  }

  private Recipe recipe(
      boolean templates,
      @Nullable Recipe resumed,
      Languages languages,
      Flags flags,
      UnaryOperator<Recipe> ofSystem) {
    Recipe earlier = parent == null ? null : new ModelFolder(parent).recipe(languages);
    Recipe base =
        resumed != null
            ? resumed
            : earlier != null && parent != null
                ? fineTuning(earlier, new ModelFolder(parent).hasParent())
                : requireNonNullElse(preset, Preset.TINY).recipe();
    if (prompt != null && parent == null) {
      throw new InputException("--prompt needs --finetune-from-model");
    }
    base =
        base.with(
            templates ? requireNonNullElse(base.templates(), TemplateSettings.DEFAULT) : null,
            attention(resumed, earlier),
            prompt == null ? base.prompt() : Prompt.textOf(prompt));
    Recipe chosen = flags.over(presetFlags()).applyTo(ofSystem.apply(base));
    return withTrails(
        chosen.templates() == null ? chosen : suited(chosen, chosen.templates(), base, flags),
        base);
  }

  /** A new pointer follows trails, and one that is trained already stays as it is. */
  private static Recipe withTrails(Recipe recipe, Recipe base) {
    Switches switches = recipe.model().switches();
    if (switches.copy() == base.model().switches().copy()) {
      return recipe;
    }
    return recipe.with(
        recipe
            .model()
            .with(switches.withPointer(switches.copy(), /* withTrails= */ switches.copy())),
        recipe.search());
  }

  /** Gives newly chosen sources of templates their own defaults, and refuses idle flags. */
  private Recipe suited(Recipe recipe, TemplateSettings templates, Recipe base, Flags flags) {
    for (String flag : templates.predicts() ? List.<String>of() : PREDICTION_FLAGS) {
      if (flags.has(flag)) {
        throw new InputException(flag + " needs predicted in --template-source");
      }
    }
    if (flags.has("--draft-system") && !templates.sources().contains(TemplateSource.DRAFT)) {
      throw new InputException("--draft-system needs draft in --template-source");
    }
    if (base.templates() != null && base.templates().sources().equals(templates.sources())) {
      return recipe;
    }
    Map<String, Object> defaults = new HashMap<>();
    defaults.put("--alpha", templates.predicts() ? TemplateSettings.DEFAULT.alpha() : 0);
    if (parent == null) {
      defaults.put("--copy", templates.retrieves());
    }
    defaults.keySet().removeIf(flags::has);
    return new Flags(defaults).applyTo(recipe);
  }

  /** A preset stands for its sizes and its schedule, as far as every stored run has them. */
  private Flags presetFlags() {
    if (preset == null) {
      return Flags.NONE;
    }
    Flags sizes =
        Flags.of(
            Stream.of(preset.recipe().model(), preset.recipe().schedule())
                .flatMap(part -> DeclaredFlag.in(part).stream())
                .filter(declared -> !declared.isAdded()));
    return parent != null
        ? sizes
        : sizes.over(new Flags(Map.of("--merges", preset.recipe().merges())));
  }

  private static Recipe fineTuning(Recipe earlier, boolean gentleAlready) {
    Schedule schedule = earlier.schedule();
    return new Flags(
            Map.of(
                "--lr",
                gentleAlready ? schedule.lr() : FINE_TUNING_RATE * schedule.lr(),
                "--warmup-updates",
                Math.min(schedule.warmupUpdates(), FINE_TUNING_WARMUP),
                "--validate-interval-updates",
                0,
                "--patience",
                FINE_TUNING_PATIENCE,
                "--bidirectional-updates",
                0))
        .applyTo(earlier);
  }

  // Code is never taken over from a stored run, which may be a stranger's.
  private @Nullable AttentionChoice attention(@Nullable Recipe resumed, @Nullable Recipe earlier) {
    if (attention != null) {
      AttentionVariant variant = AttentionChoice.find(attention);
      return variant.equals(AttentionVariant.STANDARD)
          ? null
          : new AttentionChoice(variant, attentionSites);
    }
    if (!attentionSites.isEmpty()) {
      throw new InputException("--attention-in needs --attention");
    }
    if (resumed != null) {
      AttentionChoice stored = resumed.attention();
      if (stored != null && !stored.variant().comesWithTrellis()) {
        throw giveAgain("resume", stored, "");
      }
      return stored;
    }
    AttentionChoice inherited = earlier == null ? null : earlier.attention();
    if (inherited != null && inherited.hasOwnDefinition()) {
      throw giveAgain("fine-tune", inherited, ", or --attention standard");
    }
    return null;
  }

  private static InputException giveAgain(String purpose, AttentionChoice trained, String orElse) {
    return new InputException(
        "the run to %s was trained with --attention %s: give that again%s"
            .formatted(purpose, trained.variant().name(), orElse));
  }
}
