package trellis.nmt.search;

import static trellis.text.subword.Vocabulary.EOS;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.engine.Workspace;
import trellis.kernels.Beams;
import trellis.kernels.Device;
import trellis.kernels.JobTable;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.ModelShape;
import trellis.pipeline.translate.Batch;

/**
 * Beam search or sampling with one model or an ensemble, for one thread at a time.
 *
 * <p>Requests are taken longest first, in windows. A window is encoded at once, and then streams
 * through a number of {@link Slots}, where a finished sentence is replaced on the device.
 */
public final class BeamSearch implements AutoCloseable {
  private static final int KEPT_SHAPES = 24;

  /**
   * How large a search may grow on a device. {@code bytes} bounds the cache, each memory, the
   * logits and an encoder's activations, so that a search fits beside a model in training. A CPU's
   * products gain nothing from more rows than these, and their results would leave its cache.
   */
  private record Limits(int rows, int slots, int chunkRows, long bytes) {
    static Limits of(Device device, long activationsOfToken) {
      long share = device.memory().available() / 6;
      long tokens = Long.highestOneBit(share / device.precision().bytes() / activationsOfToken);
      return device.kind() == Device.Kind.GPU
          ? new Limits(
              2560,
              2560,
              Math.clamp(tokens, ModelShape.OWN_POSITIONS, 16_384),
              Math.min(share, 4L << 30))
          : new Limits(160, 48, ModelShape.OWN_POSITIONS, Math.min(share, 192L << 20));
    }
  }

  private final Device device;
  private final List<EnsembleMember> members;
  private final Beams.Settings settings;
  private final int nbest;
  private final @Nullable Sampling sampling;
  private final RuleMemory rules;
  private final Limits limits;
  private final long tokensInBudget;
  private boolean closed;
  private final Workspace workspace;
  private final SentenceEncoder encoder;
  private final SequencedMap<Slots.Shape, Slots> kept = new LinkedHashMap<>(16, 0.75f, true);

  /** A search in which no token counts as repeatable. */
  public BeamSearch(List<Transformer> models, int choiceLimit, SearchSettings wanted) {
    this(models, choiceLimit, wanted, _ -> false);
  }

  /**
   * The models must share a device and a vocabulary.
   *
   * @param choiceLimit outputs are made of the ids below this one, control ids aside
   * @param repeatable the ids, such as digits, whose runs {@link Request#withoutLoops} lets be long
   */
  public BeamSearch(
      List<Transformer> models, int choiceLimit, SearchSettings wanted, IntPredicate repeatable) {
    device = models.getFirst().device();
    members = models.stream().map(EnsembleMember::of).toList();
    int classes = models.getFirst().embedding().symbols();
    nbest = wanted.nbest();
    sampling = wanted.sampling();
    settings =
        new Beams.Settings(
            sampling == null ? wanted.beam() : 1,
            models.getFirst().shape().ids().start(),
            EOS,
            classes,
            EOS + 1,
            choiceLimit,
            wanted.lengthPenalty(),
            sampling == null
                ? Beams.Draw.NONE
                : new Beams.Draw(sampling.topK(), sampling.temperature()));
    rules = new RuleMemory(device, classes, repeatable);
    limits = Limits.of(device, models.stream().mapToLong(EnsembleMember::encoderActivations).sum());
    tokensInBudget =
        limits.bytes()
            / device.precision().bytes()
            / models.stream().mapToLong(EnsembleMember::keysAndValues).sum();
    workspace = new Workspace(device);
    encoder = new SentenceEncoder(workspace, limits.chunkRows());
  }

  /** How many requests at a time keep the device busy. */
  public int batchSize() {
    return mostSlots() * Slots.ROUNDS * 2;
  }

  private int mostSlots() {
    return Math.clamp(limits.rows() / settings.beam(), 1, limits.slots());
  }

  /**
   * Each request's best hypotheses, or its samples, best first.
   *
   * @throws java.util.concurrent.CancellationException if the thread is interrupted
   */
  public List<List<Hypothesis>> search(List<Request> requests) {
    if (sampling == null) {
      return searchEach(requests);
    }
    List<Request> draws = new ArrayList<>();
    for (Request request : requests) {
      for (int sample = 0; sample < nbest; sample++) {
        draws.add(request.withSeed(sampling.seedOf(request, sample)));
      }
    }
    return searchEach(draws).stream()
        .gather(Gatherers.windowFixed(nbest))
        .map(
            samples ->
                samples.stream().flatMap(List::stream).sorted(Hypothesis.BEST_FIRST).toList())
        .toList();
  }

  /** Searches for one request on the device's own thread, beside others. Any thread may call it. */
  public CompletableFuture<List<Hypothesis>> submit(Request request, Batch batch) {
    return Scheduler.of(device).submit(this, request, batch);
  }

  private List<List<Hypothesis>> searchEach(List<Request> requests) {
    List<Integer> order =
        IntStream.range(0, requests.size())
            .boxed()
            .sorted(Comparator.comparingInt(i -> rank(requests.get(i))))
            .toList();
    List<Request> sorted = order.stream().map(requests::get).toList();
    List<List<Hypothesis>> results =
        new ArrayList<>(Collections.nCopies(requests.size(), List.of()));
    for (int done = 0; done < sorted.size(); ) {
      for (List<Hypothesis> found : searchWindow(sorted.subList(done, sorted.size()))) {
        results.set(order.get(done++), found);
      }
    }
    return results;
  }

  /** A window cannot mix requests with and without a template, so those with one come first. */
  private static int rank(Request request) {
    return (request.template() == null ? ModelShape.OWN_POSITIONS : 0) - request.maxLength();
  }

  /** Searches as many of the first requests as make a window. */
  private List<List<Hypothesis>> searchWindow(List<Request> remaining) {
    int maxLength = bucket(remaining.getFirst().maxLength());
    long logitBytes = (long) Float.BYTES * settings.classes();
    long mostRows = Math.min(tokensInBudget / maxLength, limits.bytes() / logitBytes);
    int mostSlots = Math.clamp(mostRows / settings.beam(), 1, mostSlots());
    List<Request> window = window(remaining, mostSlots);
    int slotCount = slotsFor(window, mostSlots);
    window = window.subList(0, Math.min(window.size(), slotCount * Slots.ROUNDS));

    boolean templated = window.getFirst().template() != null;
    Sentences sources = new Sentences(window.stream().map(Request::source).toList());
    Sentences templates =
        new Sentences(
            templated
                ? window.stream().map(r -> Objects.requireNonNull(r.template())).toList()
                : List.of());
    encode(sources, templates, slotCount * settings.beam() * maxLength);

    JobTable jobs = new JobTable(slotCount * Slots.ROUNDS);
    for (int i = 0; i < window.size(); i++) {
      Request request = window.get(i);
      if (request.rules().mostRepeats() > 0) {
        rules.markRepeatable();
      }
      jobs.set(
          jobOf(i, slotCount),
          new JobTable.Job(
              sources.rowsOf(i),
              templated ? templates.rowsOf(i) : JobTable.Rows.NONE,
              request.minLength(),
              request.maxLength(),
              Long.hashCode(request.seed()),
              request.rules()));
    }
    if (rules.ensure(jobs.rulesLength())) {
      forget(0);
    }
    Slots slots =
        slots(
            new Slots.Shape(
                slotCount,
                maxLength,
                bucket(sources.longest()),
                templated ? bucket(templates.longest()) : 0));
    slots.run(jobs);
    FinishedJobs finished = slots.finished(Math.ceilDiv(window.size(), slotCount) * slotCount);
    return IntStream.range(0, window.size())
        .mapToObj(i -> finished.of(jobOf(i, slotCount), nbest))
        .toList();
  }

  private List<Request> window(List<Request> remaining, int mostSlots) {
    int count = 0;
    for (long rows = 0; count < Math.min(remaining.size(), mostSlots * Slots.ROUNDS); count++) {
      Request request = remaining.get(count);
      rows +=
          1
              + Math.max(
                  request.source().length,
                  request.template() == null ? 0 : request.template().length);
      if ((rows > tokensInBudget && count > 0)
          || (request.template() == null) != (remaining.getFirst().template() == null)) {
        break;
      }
    }
    return remaining.subList(0, count);
  }

  // An idle slot costs as much as a busy one, and the longest sentence needs its steps anyway. So
  // there are only as many slots as the others can fill for that long.
  private int slotsFor(List<Request> window, int mostSlots) {
    long work = window.stream().mapToLong(Request::maxLength).sum();
    int wanted = Math.clamp(Math.ceilDiv(work, window.getFirst().maxLength()), 1, mostSlots);
    // A GPU captures each shape anew, so it is given few.
    return device.plansEachShape()
        ? Math.min(Integer.highestOneBit(2 * wanted - 1), Integer.highestOneBit(mostSlots))
        : wanted;
  }

  /** Deals requests to the slots back and forth, so that each gets long ones and short ones. */
  private static int jobOf(int request, int slots) {
    int round = request / slots;
    return round * slots + (round % 2 == 0 ? request % slots : slots - 1 - request % slots);
  }

  /** Rounds a length up to one of a few. */
  private int bucket(int length) {
    return device.plansEachShape()
        ? Math.max(16, Integer.highestOneBit(2 * length - 1))
        : Math.ceilDiv(length, 8) * 8;
  }

  private void encode(Sentences sources, Sentences templates, int cacheEntries) {
    for (EnsembleMember member : members) {
      if (member.ensure(encoder.room(sources), encoder.room(templates), cacheEntries)) {
        forget(0);
        encoder.forget();
      }
      encoder.encode(sources, member.model().sourceEncoder(), member.source().all());
      if (member.model().takesTemplates()) {
        encoder.encode(templates, member.model().templateEncoder(), member.template().all());
      }
    }
  }

  private Slots slots(Slots.Shape shape) {
    forget(KEPT_SHAPES);
    return kept.computeIfAbsent(shape, _ -> new Slots(shape, settings, rules, members, workspace));
  }

  private void forget(int allBut) {
    while (kept.size() > allBut) {
      kept.pollFirstEntry().getValue().close();
    }
  }

  @Override
  public void close() {
    Scheduler.of(device).close(this);
  }

  boolean isClosed() {
    return closed;
  }

  void free() {
    closed = true;
    forget(0);
    encoder.close();
    members.forEach(EnsembleMember::close);
    workspace.close();
    rules.close();
  }
}
