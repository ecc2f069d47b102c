package trellis.engine;

import static trellis.kernels.DataType.I32;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import trellis.engine.PagePool.Page;
import trellis.kernels.Attention;
import trellis.kernels.DataType;
import trellis.kernels.Device;
import trellis.kernels.Elementwise;
import trellis.kernels.Matrix;
import trellis.kernels.Pages;
import trellis.kernels.Sequences;

/**
 * A decoder's keys and values for all the slots of a search, laid out as {@link Pages} says. Its
 * memory grows with the tokens in use, and prompts that start alike are read once: they share whole
 * pages, and copy the rest.
 *
 * <p>A request is {@link #admit admitted} to a slot, and its prompt passes through the model in
 * {@link #nextChunk chunks}. Then the slot takes steps, as far as they are {@link #reserve
 * reserved}, until it is {@link #release released}. One thread at a time may use a cache, and only
 * for one model.
 */
public final class PagedCache implements AutoCloseable {
  /**
   * A chunk's attention copies its prompts' earlier keys: at most so many for each of its tokens.
   */
  private static final int CONTEXT_PER_TOKEN = 16;

  private static final int FIRST_PAGES_PER_SLOT = 4;

  /** The cache grows by half, but by no more than this beyond its need. */
  private static final long MOST_SPARE_BYTES = 128 << 20;

  /** Fewer tokens are read about as quickly as one, so so many are neither copied nor spared. */
  private static final int FEW_TOKENS = 8;

  /**
   * What one token needs.
   *
   * @param storage the working type, BF16 or FP8
   */
  public record Shape(int layers, int keyWidth, int valueWidth, DataType storage) {
    /** Over all layers. */
    public long bytesPerToken() {
      return (long) layers * (keyWidth + valueWidth) * storage.bytes();
    }
  }

  /**
   * Some tokens of a slot's prompt.
   *
   * @param first the position of the first
   */
  public record Piece(int slot, int first, int length) {}

  /** The next tokens of some prompts, side by side. It is valid until the next chunk is made. */
  public final class Chunk {
    private final List<Piece> pieces;
    private final Matrix ids;
    private final Matrix positions;
    private final Sequences sequences;
    private final Sequences contexts;
    private final Matrix written;
    private final Matrix read;
    private final @Nullable Matrix copied;

    /** {@code copies} gives the source of each entry that is to be copied. */
    private Chunk(List<Piece> pieces, Map<Integer, Integer> copies) {
      this.pieces = pieces;
      int[] entries = over(pieces, true, CachedPrompt::entry);
      List<Matrix> rows =
          upload(
              over(pieces, false, CachedPrompt::id),
              over(pieces, false, (_, position) -> position),
              over(pieces, false, CachedPrompt::entry),
              IntStream.of(entries).map(entry -> copies.getOrDefault(entry, entry)).toArray(),
              offsets(pieces.stream().mapToInt(Piece::length)),
              offsets(pieces.stream().mapToInt(PagedCache::end)),
              IntStream.of(entries)
                  .limit(copies.isEmpty() ? 0 : entries.length)
                  .map(entry -> copies.containsKey(entry) ? entry : -1)
                  .toArray());
      copied = copies.isEmpty() ? null : rows.get(6);
      ids = rows.get(0);
      positions = rows.get(1);
      written = rows.get(2);
      read = rows.get(3);
      sequences =
          Sequences.packed(rows.get(4), pieces.stream().mapToInt(Piece::length).max().orElse(0));
      contexts =
          read.columns() == written.columns()
              ? sequences
              : Sequences.packed(
                  rows.get(5), pieces.stream().mapToInt(PagedCache::end).max().orElse(0));
    }

    /** What each of the sequences is. */
    public List<Piece> pieces() {
      return pieces;
    }

    /** I32 [1, rows]. */
    public Matrix ids() {
      return ids;
    }

    /** I32 [1, rows]: each token's position in its prompt. */
    public Matrix positions() {
      return positions;
    }

    public Sequences sequences() {
      return sequences;
    }

    /** The keys of each sequence: its prompt up to its end. */
    public Sequences contexts() {
      return contexts;
    }

    /** Where one layer stores the chunk, and finds its contexts. */
    public Attention.Entries entries(int layer) {
      layersOwed.clear(layer);
      return new Attention.Entries(
          storage.get(2 * layer), storage.get(2 * layer + 1), written, read, copied);
    }
  }

  private interface OfToken {
    int of(CachedPrompt slot, int position);
  }

  private final Device device;
  private final Shape shape;
  private final int beam;
  private final int maxPrompt;
  private final int maxSteps;
  private final PagePool pool = new PagePool();
  private final Pages pages;
  private final Matrix positionsOfRows;

  /** In the order of their admission. */
  private final Map<Integer, CachedPrompt> slots = new LinkedHashMap<>();

  /** Each layer's keys, and then its values. */
  private final List<Matrix> storage = new ArrayList<>();

  /** The layers that have yet to read the last chunk. */
  private final BitSet layersOwed = new BitSet();

  private Matrix chunkMemory;
  private int version;

  /**
   * An empty cache.
   *
   * @param beam the rows of each slot
   * @param maxSteps the most steps that a slot takes after its prompt
   */
  public PagedCache(Device device, Shape shape, int slots, int beam, int maxPrompt, int maxSteps) {
    if (slots < 1 || beam < 1 || maxPrompt < 0 || maxSteps < 0) {
      throw new IllegalArgumentException("a cache needs a slot and a beam, and no negative length");
    }
    this.device = device;
    this.shape = shape;
    this.beam = beam;
    this.maxPrompt = maxPrompt;
    this.maxSteps = maxSteps;
    int columns = Math.max(1, pagesFor(maxPrompt, maxSteps));
    pages = new Pages(zeros(slots, columns), zeros(1, slots));
    positionsOfRows = zeros(1, slots * beam);
    chunkMemory = device.allocate(I32, 1, 1);
    growTo(1 + slots * Math.min(columns, FIRST_PAGES_PER_SLOT));
  }

  private Matrix zeros(int rows, int columns) {
    Matrix matrix = device.allocate(I32, rows, columns);
    device.write(matrix, new int[rows * columns]);
    return matrix;
  }

  /**
   * Gives a slot a prompt, in place of whatever it had. What the cache already holds of that prompt
   * appears in no chunk.
   */
  public void admit(int slot, int[] prompt) {
    admit(slot, prompt, true);
  }

  /** The same, but every token appears in a chunk, as it must if its output is wanted. */
  public void admitUnshared(int slot, int[] prompt) {
    admit(slot, prompt, false);
  }

  private void admit(int slot, int[] prompt, boolean shares) {
    if (slot < 0 || slot >= pages.slots() || prompt.length > maxPrompt) {
      throw new IllegalArgumentException(
          "a cache of %d slots, for prompts of up to %d tokens, cannot take %d in slot %d"
              .formatted(pages.slots(), maxPrompt, prompt.length, slot));
    }
    release(slot);
    slots.put(slot, new CachedPrompt(prompt.clone(), shares));
  }

  /** Makes a slot's prompt longer. Any steps that it has taken are lost. */
  public void extend(int number, int[] more) {
    CachedPrompt slot = slots.get(number);
    if (slot == null || more.length > maxPrompt - slot.prompt.length) {
      throw new IllegalArgumentException(
          "slot %d has no prompt, or no room for %d more tokens among its %d"
              .formatted(number, more.length, maxPrompt));
    }
    slot.prompt = IntStream.concat(Arrays.stream(slot.prompt), Arrays.stream(more)).toArray();
  }

  /** Whether some prompt still has tokens that must pass through the model. */
  public boolean hasUnread() {
    distrustAbandonedChunk();
    return slots.entrySet().stream().anyMatch(slot -> hasUnread(slot.getKey(), slot.getValue()));
  }

  /** Skips the pages that the cache has, and returns whether any token is left. */
  private boolean hasUnread(int number, CachedPrompt slot) {
    while (slot.mayShareNextPage() && slot.read + Pages.SIZE <= slot.prompt.length) {
      Page page = pool.share(slot.content(slot.pages.size(), slot.prompt.length));
      if (page == null) {
        break;
      }
      slot.pages.add(page);
      slot.serial = page.serial;
      slot.read += Pages.SIZE;
      announceIfRead(number, slot);
    }
    return slot.read < slot.prompt.length;
  }

  /** Takes up to so many unread tokens. Every layer must then read the chunk, before any step. */
  public Chunk nextChunk(int maxTokens) {
    distrustAbandonedChunk();
    List<Piece> pieces = new ArrayList<>();
    Map<Integer, Integer> copies = new HashMap<>();
    List<Page> sources = new ArrayList<>();
    long contextLeft = (long) CONTEXT_PER_TOKEN * maxTokens;
    int left = maxTokens;
    for (Map.Entry<Integer, CachedPrompt> entry : slots.entrySet()) {
      CachedPrompt slot = entry.getValue();
      if (left > 0 && contextLeft > 0 && hasUnread(entry.getKey(), slot)) {
        PagePool.Likeness like =
            slot.mayShareNextPage()
                ? pool.shareStart(
                    slot.content(slot.pages.size(), slot.prompt.length - FEW_TOKENS), FEW_TOKENS)
                : null;
        addPages(slot, pagesFor(slot.prompt.length, 0));
        int first = slot.read;
        if (like != null) {
          sources.add(like.page());
          for (int i = 0; i < like.tokens(); i++) {
            // A source may itself be a copy that this chunk has yet to make.
            int source = like.page().entry(i);
            copies.put(slot.entry(first++), copies.getOrDefault(source, source));
          }
        }
        var piece = new Piece(entry.getKey(), first, Math.min(left, slot.prompt.length - first));
        pieces.add(piece);
        left -= piece.length();
        contextLeft -= end(piece);
        advance(piece, slot);
      }
    }
    sources.forEach(pool::giveBack);
    if (pieces.isEmpty()) {
      throw new IllegalStateException("no prompt has a token for a chunk of " + maxTokens);
    }
    return new Chunk(List.copyOf(pieces), copies);
  }

  /**
   * A layer stores a chunk before it reads any, so the chunk's own later pieces may share these.
   */
  private void advance(Piece piece, CachedPrompt slot) {
    layersOwed.set(0, shape.layers());
    slot.advance(end(piece), pool);
    announceIfRead(piece.slot(), slot);
  }

  /** If a model failed over a chunk, its pages must not serve later prompts. */
  private void distrustAbandonedChunk() {
    if (!layersOwed.isEmpty()) {
      pool.forgetContents();
      layersOwed.clear();
    }
  }

  /** Makes room for a slot's first so many steps. */
  public void reserve(int number, int steps) {
    distrustAbandonedChunk();
    CachedPrompt slot = slots.get(number);
    if (slot == null || hasUnread(number, slot)) {
      throw new IllegalStateException("slot " + number + " has no prompt that has been read");
    }
    if (addPages(slot, pagesFor(slot.prompt.length, Math.min(steps, maxSteps)))) {
      writeTable(number, slot);
    }
  }

  /** Frees a slot's pages, if it has any. */
  public void release(int number) {
    CachedPrompt slot = slots.remove(number);
    if (slot != null) {
      // The end of a prompt is the least likely to come again, so it is the first to be reused.
      slot.pages.reversed().forEach(pool::giveBack);
      writePrompt(number, 0);
      device.write(pages.table().rows(number, 1), new int[pages.table().columns()]);
    }
  }

  /** One layer's cache, for a step of rows with some positions and ancestors. */
  public Attention.Cache layer(int layer, Matrix positions, Matrix ancestors) {
    return new Attention.Cache(
        storage.get(2 * layer), storage.get(2 * layer + 1), positions, ancestors, pages);
  }

  /** One layer's cache, for a step whose rows are {@linkplain Pages#drafts drafts}. */
  public Attention.Cache layerForDrafts(int layer, Matrix steps, Matrix ancestors) {
    return new Attention.Cache(
        storage.get(2 * layer), storage.get(2 * layer + 1), steps, ancestors, pages.forDrafts());
  }

  /**
   * Adds each row's prompt to its step, on the device, so that it can be captured. Idle rows stay
   * at -1. The next call overwrites the result.
   */
  public Matrix absolutePositions(Matrix steps) {
    return absolutePositions(steps, positionsOfRows);
  }

  /** The same for any number of rows in each slot. Returns {@code out}. */
  public Matrix absolutePositions(Matrix steps, Matrix out) {
    device.run(new Pages.Positions(steps, pages.prompts(), out));
    return out;
  }

  /** Changes whenever the keys and values move, after which steps must be captured again. */
  public int version() {
    return version;
  }

  /** The memory that the keys and values take now. */
  public long bytes() {
    return shape.bytesPerToken() * Pages.SIZE * pool.size();
  }

  private int pagesFor(int prompt, int steps) {
    return Math.toIntExact(Math.ceilDiv(prompt + (long) steps * beam, Pages.SIZE));
  }

  /** Returns whether the slot got further pages. */
  private boolean addPages(CachedPrompt slot, int count) {
    int missing = count - slot.pages.size();
    if (missing > pool.available()) {
      long most = 1 + pages.table().size();
      long spare =
          Math.min(
              pool.size() / 2, MOST_SPARE_BYTES / Pages.SIZE / Math.max(1, shape.bytesPerToken()));
      int roomy = (int) Math.min(most, pool.size() + spare);
      growTo(Math.max(roomy, pool.size() + missing - pool.available()));
    }
    for (int n = 0; n < missing; n++) {
      slot.pages.add(pool.take());
    }
    return missing > 0;
  }

  /** One matrix at a time, so that little memory is needed twice. */
  private void growTo(int count) {
    version++;
    int held = pool.size() * Pages.SIZE;
    for (int n = 0; n < 2 * shape.layers(); n++) {
      int width = n % 2 == 0 ? shape.keyWidth() : shape.valueWidth();
      Matrix larger =
          device.allocate(shape.storage(), Math.multiplyExact(count, Pages.SIZE), width);
      if (n == storage.size()) {
        storage.add(larger);
      } else {
        device.run(new Elementwise.Copy(storage.get(n).rows(0, held), larger.rows(0, held)));
        storage.set(n, larger).buffer().close();
      }
    }
    pool.growTo(count);
  }

  private void announceIfRead(int number, CachedPrompt slot) {
    if (slot.read == slot.prompt.length) {
      writeTable(number, slot);
      writePrompt(number, slot.prompt.length);
    }
  }

  private void writeTable(int number, CachedPrompt slot) {
    int[] row = new int[pages.table().columns()];
    Arrays.setAll(row, page -> page < slot.pages.size() ? slot.pages.get(page).number : -1);
    device.write(pages.table().rows(number, 1), row);
  }

  private void writePrompt(int number, int length) {
    device.write(pages.prompts().columns(number, 1), new int[] {length});
  }

  private static int end(Piece piece) {
    return piece.first() + piece.length();
  }

  /** A number for each token of some pieces, or of their prompts up to their ends. */
  private int[] over(List<Piece> pieces, boolean fromStart, OfToken number) {
    return pieces.stream()
        .flatMapToInt(
            piece -> {
              CachedPrompt slot = Objects.requireNonNull(slots.get(piece.slot()));
              return IntStream.range(fromStart ? 0 : piece.first(), end(piece))
                  .map(position -> number.of(slot, position));
            })
        .toArray();
  }

  private static int[] offsets(IntStream lengths) {
    int[] offsets = IntStream.concat(IntStream.of(0), lengths).toArray();
    Arrays.parallelPrefix(offsets, Integer::sum);
    return offsets;
  }

  /** Writes some vectors to the device at once. */
  private List<Matrix> upload(int[]... vectors) {
    int[] all = Arrays.stream(vectors).flatMapToInt(Arrays::stream).toArray();
    if (all.length > chunkMemory.columns()) {
      Matrix larger = device.allocate(I32, 1, 2 * all.length);
      chunkMemory.buffer().close();
      chunkMemory = larger;
    }
    device.write(chunkMemory.columns(0, all.length), all);
    List<Matrix> rows = new ArrayList<>();
    int at = 0;
    for (int[] vector : vectors) {
      rows.add(chunkMemory.columns(at, vector.length));
      at += vector.length;
    }
    return rows;
  }

  @Override
  public void close() {
    storage.forEach(matrix -> matrix.buffer().close());
    List.of(pages.table(), pages.prompts(), positionsOfRows, chunkMemory)
        .forEach(matrix -> matrix.buffer().close());
  }
}
