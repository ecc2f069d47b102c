package trellis.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import trellis.engine.PagePool.Page;
import trellis.kernels.Pages;

/**
 * What a slot of a {@link PagedCache} holds: a prompt, as far as it has been read, and its pages.
 */
final class CachedPrompt {
  int[] prompt;
  final boolean shares;
  final List<Page> pages = new ArrayList<>();
  int read;

  /** The serial of the last full page that was read. */
  long serial;

  CachedPrompt(int[] prompt, boolean shares) {
    this.prompt = prompt;
    this.shares = shares;
  }

  int id(int position) {
    return prompt[position];
  }

  int entry(int position) {
    return pages.get(position / Pages.SIZE).entry(position % Pages.SIZE);
  }

  /** Whether its next page could still be another prompt's, or a copy of one. */
  boolean mayShareNextPage() {
    return shares && read == pages.size() * Pages.SIZE;
  }

  /** The tokens of the page after the last full one, as far as they lie before a position. */
  PagePool.Content content(int page, int end) {
    int first = page * Pages.SIZE;
    return new PagePool.Content(
        serial,
        Arrays.stream(prompt, first, Math.clamp(end, first, first + Pages.SIZE)).boxed().toList());
  }

  /** Reads up to a position, and lets other prompts find what it has then. */
  void advance(int end, PagePool pool) {
    for (int page = read / Pages.SIZE; shares && page * Pages.SIZE < end; page++) {
      PagePool.Content content = content(page, end);
      pool.publishStart(pages.get(page), content);
      if (content.ids().size() == Pages.SIZE) {
        serial = pool.publish(pages.get(page), content);
      }
    }
    read = end;
  }
}
