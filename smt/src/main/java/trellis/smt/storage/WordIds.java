package trellis.smt.storage;

import it.unimi.dsi.fastutil.objects.Object2IntOpenHashMap;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Numbers words from 0, in order of arrival. No spelling is reserved. */
public final class WordIds {
  /** What {@link #find} gives for a word that was never added. */
  public static final int UNKNOWN = -1;

  private final Object2IntOpenHashMap<String> ids = new Object2IntOpenHashMap<>();
  private final List<String> words = new ArrayList<>();

  public int add(String word) {
    int id = find(word);
    if (id == UNKNOWN) {
      id = words.size();
      ids.put(word, id);
      words.add(word);
    }
    return id;
  }

  public int[] addAll(List<String> sentence) {
    var result = new int[sentence.size()];
    for (int i = 0; i < result.length; i++) {
      result[i] = add(sentence.get(i));
    }
    return result;
  }

  public int find(String word) {
    return ids.getOrDefault(word, UNKNOWN);
  }

  public String word(int id) {
    return words.get(id);
  }

  public int size() {
    return words.size();
  }

  /** Writes each word after its length, so that any characters survive. */
  public void save(Path path) throws IOException {
    try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(path)))) {
      out.writeInt(size());
      for (String word : words) {
        byte[] bytes = word.getBytes(StandardCharsets.UTF_8);
        out.writeInt(bytes.length);
        out.write(bytes);
      }
    }
  }

  public static WordIds load(Path path) throws IOException {
    var result = new WordIds();
    try (var in = new DataInputStream(new BufferedInputStream(Files.newInputStream(path)))) {
      int size = in.readInt();
      while (result.size() < size) {
        int id = result.size();
        int length = in.readInt();
        byte[] bytes = in.readNBytes(Math.max(0, length));
        if (bytes.length != length || result.add(new String(bytes, StandardCharsets.UTF_8)) != id) {
          throw MappedInts.damaged(path);
        }
      }
    } catch (EOFException e) {
      throw MappedInts.damaged(path);
    }
    return result;
  }
}
