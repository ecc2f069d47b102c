package trellis.engine;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Knows which pages of a {@link PagedCache} are in use, and which hold the start of some prompt.
 * Those stay findable after their last user has left, until their room is needed.
 */
final class PagePool {
  /**
   * A full page of a prompt.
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

    private Page(int number) {
      this.number = number;
    }
  }

  private final Deque<Page> blank = new ArrayDeque<>();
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
  }
}
