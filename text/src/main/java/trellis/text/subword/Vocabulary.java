package trellis.text.subword;

import static java.nio.charset.StandardCharsets.UTF_8;

import it.unimi.dsi.fastutil.ints.IntArrayList;
import it.unimi.dsi.fastutil.ints.IntList;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import trellis.text.Lines;

/**
 * A model's symbols: three control ids, the pieces of words, and last the labels of templates.
 * Bytes stand in for unseen characters, so every token can be encoded, and no token is ever taken
 * for a control id or a label. Immutable and thread-safe.
 */
public final class Vocabulary {
  public static final int PAD = 0;
  public static final int BOS = 1;
  public static final int EOS = 2;

  private final Subwords pieces;
  private final List<String> labels;
  private final Map<String, Integer> labelIds = new HashMap<>();

  Vocabulary(Subwords pieces, List<String> labels) {
    this.pieces = pieces;
    this.labels = List.copyOf(labels);
    for (int i = 0; i < labels.size(); i++) {
      labelIds.put(labels.get(i), pieces.size() + i);
    }
  }

  /** Learns from the counts of tokens. The order of the tokens and labels does not matter. */
  public static Vocabulary learn(
      Map<String, ? extends Number> wordCounts, int merges, Collection<String> labels) {
    return new Vocabulary(Pieces.learn(wordCounts, merges), List.of()).withLabels(labels);
  }

  /** A published model's tokens, with no labels. */
  public static Vocabulary of(ImportedPieces pieces) {
    return new Vocabulary(pieces, List.of());
  }

  /** Its pieces, if they are a Hugging Face tokeniser's and not Trellis's own BPE. */
  public Optional<ImportedPieces> imported() {
    return pieces instanceof ImportedPieces imported ? Optional.of(imported) : Optional.empty();
  }

  Subwords pieces() {
    return pieces;
  }

  /** Reads what {@link #write} wrote, and refuses a damaged file. */
  public static Vocabulary read(Path file) {
    return VocabularyFile.read(file);
  }

  /** Writes the vocabulary as one file, and leaves the stream open. */
  public void write(OutputStream out) throws IOException {
    out.write(toBytes());
  }

  /** The file that {@link #write} makes. */
  public byte[] toBytes() {
    return VocabularyFile.toBytes(pieces, labels);
  }

  public Vocabulary withoutLabels() {
    return new Vocabulary(pieces, List.of());
  }

  /** This vocabulary with the labels that it lacks appended, sorted. No id changes. */
  public Vocabulary withLabels(Collection<String> more) {
    List<String> all = new ArrayList<>(labels);
    for (String label : new TreeSet<>(more)) {
      if (!Lines.split(label).equals(List.of(label))) {
        throw new IllegalArgumentException(
            "a label cannot be empty or hold whitespace: '" + label + "'");
      }
      if (!labelIds.containsKey(label)) {
        all.add(label);
      }
    }
    return new Vocabulary(pieces, all);
  }

  /** The number of ids. */
  public int size() {
    return pieces.size() + labels.size();
  }

  /** Appends the ids of one token, which must not be empty or hold whitespace. */
  public void encode(String token, IntList out) {
    for (int id : pieces.encode(token)) {
      out.add(id);
    }
  }

  /** The ids of a sentence, without {@link #EOS}. */
  public int[] encode(List<String> tokens) {
    IntList ids = new IntArrayList(2 * tokens.size());
    for (String token : tokens) {
      encode(token, ids);
    }
    return ids.toIntArray();
  }

  /**
   * The tokens that ids spell, skipping control ids and labels. Whatever the ids, no token is empty
   * or holds whitespace; bytes that form no character give U+FFFD.
   */
  public List<String> decode(int[] ids) {
    var text = new ByteArrayOutputStream(6 * ids.length);
    for (int id : ids) {
      if (id < firstLabel()) {
        text.writeBytes(pieces.bytes(id));
        if (pieces.endsWord(id)) {
          text.write(' ');
        }
      }
    }
    return Lines.split(text.toString(UTF_8));
  }

  /** Whether the next id starts a new token: true of a word's last piece, and of a label. */
  public boolean endsWord(int id) {
    return id >= firstLabel() || pieces.endsWord(id);
  }

  /** Whether a word, a mark of punctuation or a label ends between two ids. */
  public boolean isBoundary(int before, int after) {
    return isLabel(before) || isLabel(after) || pieces.isBoundary(before, after);
  }

  /** Cuts ids at each {@link #isBoundary boundary}. */
  public List<int[]> words(int[] ids) {
    List<int[]> words = new ArrayList<>();
    for (int start = 0, end = 1; end <= ids.length; end++) {
      if (end == ids.length || isBoundary(ids[end - 1], ids[end])) {
        words.add(Arrays.copyOfRange(ids, start, end));
        start = end;
      }
    }
    return words;
  }

  /** Labels have the ids from this one up to {@link #size}. */
  public int firstLabel() {
    return pieces.size();
  }

  public boolean isLabel(int id) {
    return id >= firstLabel() && id < size();
  }

  /** The id of a label, or -1 if there is no such label. */
  public int labelId(String label) {
    return labelIds.getOrDefault(label, -1);
  }

  /** The label that has this id. */
  public String label(int id) {
    return labels.get(id - firstLabel());
  }

  /** The labels, in the order of their ids. */
  public List<String> labels() {
    return labels;
  }
}
