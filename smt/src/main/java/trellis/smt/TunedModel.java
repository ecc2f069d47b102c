package trellis.smt;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import trellis.parsing.Tree;
import trellis.pipeline.corpus.Languages;
import trellis.pipeline.realtext.GuidedTranslator;
import trellis.pipeline.realtext.ModelText;
import trellis.pipeline.translate.Guidance;
import trellis.pipeline.translate.HostThreads;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.runs.RunException;
import trellis.runs.RunFolder;
import trellis.smt.search.Beam;
import trellis.smt.search.Decoded;
import trellis.smt.search.Model;
import trellis.smt.storage.Workspace;
import trellis.smt.syntax.Forest;

/** A tuned statistical model. A line's result depends on no other line. */
final class TunedModel implements GuidedTranslator {
  private static final int LINES_PER_THREAD = 256;

  /** How many outputs a retry gives. Unlike a beam's rest, they take time. */
  private static final int SPARES = 20;

  private final Path folder;
  private final ModelText text;
  private final SmtSettings settings;
  private final Analyzer analyzer;
  private final LineDecoder decoder;
  private final SmtTranslator.Options options;
  private final Workspace workspace;
  private final HostThreads searchers;

  /** Verifies the tables and maps them. The parser is loaded when a line first needs it. */
  TunedModel(RunFolder run, SmtTranslator.Options options, Workspace workspace, Parses parses) {
    StoredRun stored = StoredRun.readTuned(run);
    folder = run.path();
    settings = stored.smt();
    this.options = options;
    this.workspace = workspace;
    searchers = new HostThreads(workspace.threads(), Workspace.deepThreads());
    analyzer = new Analyzer(settings, workspace, parses);
    Beam beam = settings.search().beam();
    Model model = stored.model(run);
    text = new StatisticalText(model.grammar(), settings.languages().tokenizer());
    decoder =
        new LineDecoder(
            settings,
            model,
            run.readJson(TunedWeights.FILE, TunedWeights.class),
            options.beam() == 0 ? beam : beam.withSize(options.beam()));
  }

  @Override
  public Languages languages() {
    return settings.languages();
  }

  @Override
  public ModelText modelText() {
    return text;
  }

  @Override
  public int nbest() {
    return options.nbest();
  }

  @Override
  public int batchSize() {
    return LINES_PER_THREAD * Math.min(workspace.threads(), 256);
  }

  @Override
  public CompletableFuture<List<Translation>> submit(Sentence request) {
    request.requireOnly(new StatisticalSystem(settings.system()).parts());
    // The user's tree may be at fault, and so is read now. Parsing is a part of the search.
    Tree given = request.tree() == null ? null : analyzer.given(request.tree(), request.source());
    return request
        .batch()
        .supply(
            searchers,
            () ->
                translate(
                    given != null ? given : analyzer.tree(analyzer.words(request.source())),
                    request));
  }

  private List<Translation> translate(Tree tree, Sentence request) {
    List<Forest> pieces = analyzer.pieces(tree, analyzer.alternatives(tree));
    try {
      return search(pieces, request.guidance(), nbest(request));
    } catch (RuntimeException e) {
      // Any forest can be searched. Checking every entry of the tables first would slow each start.
      throw new RunException(
          folder + " is damaged: its rules, language models and weights do not fit together", e);
    }
  }

  private List<Translation> search(List<Forest> pieces, Guidance guidance, int nbest) {
    int count = Math.max(nbest, guidance.isRetry() ? SPARES : 1);
    List<String> inOrder = guidance.inOrder();
    var results = new ArrayList<Translation>();
    var seen = new HashSet<String>();
    for (List<Decoded> hypothesis : decoder.search(pieces, count, inOrder)) {
      Translation output = decoder.finish(hypothesis, options.explain());
      if (seen.add(output.text())) {
        results.add(output);
      }
    }
    return results;
  }

  @Override
  public void close() {}
}
