package trellis.nmt.pipeline;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import trellis.kernels.Device;
import trellis.nmt.Monitor;
import trellis.nmt.data.Example;
import trellis.nmt.model.Transformer;
import trellis.nmt.pipeline.CorpusFiles.Split;
import trellis.nmt.search.PairScorer;
import trellis.parsing.Template;
import trellis.parsing.Tree;
import trellis.parsing.Treebank;
import trellis.runs.Outputs;
import trellis.runs.RunFolder;
import trellis.text.Lines;
import trellis.text.scoring.Bleu;
import trellis.text.scoring.Chrf;
import trellis.text.scoring.Score;

/** Translates the validation and test sets as {@code translate} would, and scores them. */
record ScoreStage(RunFolder run, CorpusFiles files, Recipe recipe, Device device, Monitor monitor) {
  private static final int SAMPLES = 20;

  RunResults score() {
    List<String> models =
        recipe.templates() == null
            ? List.of(Stored.MODEL)
            : List.of(Stored.MODEL, Stored.PREDICTOR);
    run.stage(
        "score",
        List.of(Stored.checksums(run, models), recipe.search(), run.settings().path("checksums")),
        outputs -> {
          RunResults results = translateAll(outputs);
          outputs.json(RunResults.NAME, results);
          run.truncateMetrics("score", -1);
          results.scores().stream()
              .filter(s -> s.variant().isEmpty())
              .forEach(s -> run.appendMetric("score", 0, s));
        });
    return run.readJson(RunResults.NAME, RunResults.class);
  }

  private RunResults translateAll(Outputs outputs) throws IOException {
    List<RunResults.Scores> scores = new ArrayList<>();
    List<RunResults.Sample> samples = List.of();
    List<Split> splits = files.splits().subList(1, files.splits().size());
    try (Translator translator = translator(1)) {
      for (Split split : splits) {
        List<String> sources = Lines.read(split.source());
        for (int i = 0; i < split.references().size(); i++) {
          Lines.write(
              outputs.file(split.name() + ".ref" + (i == 0 ? "" : i + 1)),
              Lines.read(split.references().get(i)));
        }
        List<Translation> found = translate(translator, split.name(), plain(translator, sources));
        scores.add(score(split, "", found, translator.codec(), outputs));
        samples = samples(translator, sources, Lines.read(split.target()), found);
        if (recipe.templates() != null && ParseStage.hasTrees(files, split)) {
          List<Sentence> guided = withOwnTemplates(translator, split, sources, recipe.templates());
          scores.add(
              score(
                  split,
                  RunResults.ORACLE,
                  translate(translator, split.name() + " (oracle)", guided),
                  translator.codec(),
                  outputs));
        }
      }
    }
    if (recipe.templates() != null) {
      try (Translator translator = translator(0)) {
        for (Split split : splits) {
          List<Translation> found =
              translate(
                  translator,
                  split.name() + " (no template)",
                  plain(translator, Lines.read(split.source())));
          scores.add(score(split, RunResults.NO_TEMPLATE, found, translator.codec(), outputs));
        }
      }
    }
    List<String> order = splits.stream().map(Split::name).toList();
    scores.sort(
        Comparator.comparingInt((RunResults.Scores s) -> order.indexOf(s.split()))
            .thenComparing(RunResults.Scores::variant));
    return new RunResults(scores, samples);
  }

  private Translator translator(int predictedTemplates) {
    return new Translator(
        List.of(run), device, new TranslateSettings(recipe.search(), predictedTemplates, true));
  }

  private static List<Sentence> plain(Translator translator, List<String> sources) {
    return sources.parallelStream().map(line -> translator.prepare(line, "", "")).toList();
  }

  private List<Sentence> withOwnTemplates(
      Translator translator, Split split, List<String> sources, TemplateSettings settings) {
    TextCodec codec = translator.codec();
    List<Tree> trees = run.read(Stored.trees(split.name()), Treebank::read).trees();
    List<Sentence> sentences = new ArrayList<>(plain(translator, sources));
    for (int i = 0; i < sentences.size(); i++) {
      int depth = settings.depth().depth(codec.tokenizer().tokenize(sources.get(i)).size());
      int[] template = codec.encode(Template.of(trees.get(i), depth));
      if (sentences.get(i).parts().size() == 1 && template.length < Transformer.MAX_POSITIONS) {
        sentences.set(i, new Sentence(sentences.get(i).parts(), template, new int[0], false));
      }
    }
    return sentences;
  }

  private List<Translation> translate(
      Translator translator, String name, List<Sentence> sentences) {
    List<Translation> best = new ArrayList<>();
    try (Monitor.Task task = monitor.begin("Translating " + name, 0, sentences.size())) {
      while (best.size() < sentences.size()) {
        int end = Math.min(sentences.size(), best.size() + translator.batchSize());
        translator
            .translatePrepared(sentences.subList(best.size(), end))
            .forEach(found -> best.add(found.getFirst()));
        task.advanceTo(end);
      }
    }
    return best;
  }

  private RunResults.Scores score(
      Split split, String variant, List<Translation> found, TextCodec codec, Outputs outputs)
      throws IOException {
    List<String> texts = found.stream().map(Translation::text).toList();
    Lines.write(
        outputs.file(split.name() + (variant.isEmpty() ? "" : "." + variant) + ".hyp"), texts);
    List<List<String>> references = split.references().stream().map(Lines::read).toList();
    Score bleu =
        Bleu.suitedTo(references.getFirst(), files.tokenized(), false).score(texts, references);
    return new RunResults.Scores(
        split.name(),
        variant,
        bleu.value(),
        new Chrf().score(texts, references).value(),
        bleu.signature(),
        overlap(found, codec));
  }

  /** Equation 9. */
  private static double overlap(List<Translation> found, TextCodec codec) {
    return Template.overlapRatio(
        found.stream()
            .map(t -> t.template() == null ? new Template(List.of()) : t.template())
            .toList(),
        found.stream()
            .map(t -> codec.tokenizer().tokenize(t.text()).stream().map(codec::inTemplate).toList())
            .toList());
  }

  private static List<RunResults.Sample> samples(
      Translator translator,
      List<String> sources,
      List<String> references,
      List<Translation> found) {
    TextCodec codec = translator.codec();
    List<RunResults.Sample> samples = new ArrayList<>();
    for (int i = 0; i < sources.size() && samples.size() < SAMPLES; i++) {
      Translation translation = found.get(i);
      List<int[]> parts = translator.prepare(sources.get(i), "", "").parts();
      if (parts.size() == 1) {
        String template = translation.template() == null ? "" : translation.template().toString();
        samples.add(
            new RunResults.Sample(
                sources.get(i),
                template,
                translation.text(),
                references.get(i),
                overlap(List.of(translation), codec),
                template.isEmpty()
                    ? List.of()
                    : gates(translator, parts.getFirst(), template, translation.text())));
      }
    }
    return samples;
  }

  private static List<RunResults.GatedWord> gates(
      Translator translator, int[] source, String template, String output) {
    TextCodec codec = translator.codec();
    var example = new Example(source, codec.encodeTypedTemplate(template), codec.encode(output));
    if (Math.max(example.template().length, example.target().length) >= Transformer.MAX_POSITIONS) {
      return List.of();
    }
    PairScorer.Scored scored = translator.inspect(List.of(example)).getFirst();
    List<RunResults.GatedWord> words = new ArrayList<>();
    int piece = 0;
    for (String token : codec.tokenizer().tokenize(output)) {
      int end = piece + codec.vocabulary().encode(List.of(token)).length;
      words.add(
          new RunResults.GatedWord(
              codec.inTemplate(token),
              Arrays.stream(scored.betas(), piece, end).average().orElse(1)));
      piece = end;
    }
    return words;
  }
}
