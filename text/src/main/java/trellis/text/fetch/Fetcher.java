package trellis.text.fetch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import trellis.text.Disk;
import trellis.text.InputException;

/**
 * Lays a corpus or a model out in a folder. A file appears only once it is whole and checked, and
 * nothing is ever overwritten, so running again after a failure fetches just what is missing.
 */
public final class Fetcher {
  public static final String CREDIT_FILE = "CREDIT.txt";

  private final Dataset dataset;
  private final URI base;
  private final Downloader downloader;

  /** Fetches from {@code base}: the corpus's origin, or a mirror that has the same layout. */
  public Fetcher(Dataset dataset, URI base, Downloader downloader) {
    this.dataset = dataset;
    this.base = Downloader.folder(base.toString());
    this.downloader = downloader;
  }

  /** Fetches the files that the folder lacks, tells of each, and returns their number. */
  public int fetchInto(Path folder, Consumer<Path> fetched) throws IOException {
    List<Dataset.File> missing = missingFrom(folder);
    for (Dataset.File file : missing) {
      Path target = folder.resolve(file.path());
      downloader.save(base.resolve(file.remotePath()), file.checksum(), target);
      fetched.accept(target);
    }
    Path credit = folder.resolve(CREDIT_FILE);
    if (!Files.exists(credit, NOFOLLOW_LINKS)) {
      Disk.replace(credit, dataset.credit());
    }
    return missing.size();
  }

  /** Looks at every file first, so that a clash is found before anything is written. */
  private List<Dataset.File> missingFrom(Path folder) throws IOException {
    List<Dataset.File> missing = new ArrayList<>();
    for (Dataset.File file : dataset.files()) {
      Path target = folder.resolve(file.path());
      for (Path parent = target.getParent(); parent != null; parent = parent.getParent()) {
        if (Files.exists(parent, NOFOLLOW_LINKS) && !Files.isDirectory(parent)) {
          throw new InputException(parent + ": is not a folder");
        }
      }
      if (!Files.exists(target, NOFOLLOW_LINKS)) {
        missing.add(file);
      } else if (!file.checksum().holdsFor(target)) {
        throw new InputException(
            target
                + ": exists, and is not the file from "
                + dataset.name()
                + "; move it away, or choose another folder");
      }
    }
    return missing;
  }
}
