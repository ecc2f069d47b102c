package trellis.engine;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;
import trellis.kernels.Pages;

/**
 * Knows which pages of a {@link PagedCache} are in use, and which hold the start of some prompt.
 * Those stay findable after their last user has left, until their room is needed.
 */
final class PagePool {
  /**
   * A prompt's tokens in one page.
   *
   * @param before the {@link Page#serial} of the page before it, or 0 for the first
   */
  record Content(long before, List<Integer> ids) {}

  /** One page. */
  static final class Page {
    final int number;

    /** Stands for all the tokens up to this page's end. It is never given out twice. */
    long serial;

    private int users;
    private @Nullable Content content;

    /** The tokens of a prompt that it starts with, however few. */
    private @Nullable Content start;

    private Page(int number) {
      this.number = number;
    }

    /** The row of the cache that holds one of its tokens. */
    int entry(int index) {
      return number * Pages.SIZE + index;
    }
  }

  /** A page that starts with so many of the wanted tokens. */
  record Likeness(Page page, int tokens) {}

  /** So many pages that follow the same tokens are compared with a new prompt. */
  private static final int MOST_FOLLOWERS = 16;

  private final Map<Long, SequencedSet<Page>> followers = new HashMap<>();
  private final SequencedSet<Page> blank = new LinkedHashSet<>();
  private final SequencedSet<Page> unused = new LinkedHashSet<>();
  private final Map<Content, Page> byContent = new HashMap<>();
  private long serials;

  /** Page 0 is never lent: it takes the writes of rows that outlive their request. */
  private int size = 1;

  int size() {
    return size;
  }

  /** How many pages {@link #take} can give. */
  int available() {
    return blank.size() + unused.size();
  }

  void growTo(int pages) {
    while (size < pages) {
      blank.add(new Page(size++));
    }
  }

  /** A page to write. */
  Page take() {
    Page page = blank.isEmpty() ? unused.removeFirst() : blank.removeFirst();
    byContent.remove(page.content);
    page.content = null;
    forgetStart(page);
    page.users = 1;
    return page;
  }

  /** A page that already has some content, to read; or null. */
  @Nullable Page share(Content content) {
    Page page = byContent.get(content);
    if (page != null) {
      unused.remove(page);
      page.users++;
    }
    return page;
  }

  /** The page that starts most like some content, to read and then give back; or null. */
  @Nullable Likeness shareStart(Content wanted, int fewestTokens) {
    Likeness best = null;
    for (Page page : followers.getOrDefault(wanted.before(), new LinkedHashSet<>())) {
      List<Integer> ids = Objects.requireNonNull(page.start).ids();
      int same = 0;
      while (same < Math.min(ids.size(), wanted.ids().size())
          && ids.get(same).equals(wanted.ids().get(same))) {
        same++;
      }
      if (same >= (best == null ? fewestTokens : best.tokens())) {
        best = new Likeness(page, same);
      }
    }
    if (best != null) {
      unused.remove(best.page());
      blank.remove(best.page());
      best.page().users++;
    }
    return best;
  }

  /** Lets others copy the start of a page. */
  void publishStart(Page page, Content start) {
    forgetStart(page);
    page.start = start;
    SequencedSet<Page> pages =
        followers.computeIfAbsent(start.before(), _ -> new LinkedHashSet<>());
    pages.add(page);
    if (pages.size() > MOST_FOLLOWERS) {
      forgetStart(pages.getFirst());
    }
  }

  private void forgetStart(Page page) {
    if (page.start != null) {
      followers.computeIfPresent(
          page.start.before(), (_, pages) -> pages.remove(page) && pages.isEmpty() ? null : pages);
      page.start = null;
    }
  }

  /** Lets others find a page that has been filled. Returns its content's serial. */
  long publish(Page page, Content content) {
    Page known = byContent.putIfAbsent(content, page);
    if (known != null) {
      return known.serial;
    }
    page.content = content;
    page.serial = ++serials;
    return page.serial;
  }

  void giveBack(Page page) {
    if (--page.users == 0) {
      (page.content == null ? blank : unused).add(page);
    }
  }

  /** Lets no page be found by what it holds now. */
  void forgetContents() {
    byContent.values().forEach(page -> page.content = null);
    byContent.clear();
    followers.clear();
  }
}
