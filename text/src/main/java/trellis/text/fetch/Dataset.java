package trellis.text.fetch;

import java.net.URI;
import java.util.List;
import trellis.text.InputException;

/** A public corpus or model: where it lives, who made it, and exactly what its files hold. */
public record Dataset(String name, URI origin, String credit, List<File> files) {
  /**
   * One file. The size and checksum are those of the text, after any decompression.
   *
   * @param path where it goes, under the user's folder
   * @param remotePath where it lies, under the origin; gzipped if it ends in {@code .gz}
   */
  public record File(String path, String remotePath, Checksum checksum) {
    public File(String path, String remotePath, int size, String sha256) {
      this(path, remotePath, new Checksum("SHA-256", sha256, size));
    }
  }

  /** The corpus that {@code trellis fetch} knows by this name. */
  public static Dataset named(String name) {
    if (!name.equals("multi30k")) {
      throw new InputException(
          "unknown corpus '"
              + name
              + "'; the one on offer is multi30k. A model's name is OWNER/NAME");
    }
    return multi30k();
  }

  private static Dataset multi30k() {
    return new Dataset(
        "multi30k",
        URI.create(
            "https://raw.githubusercontent.com/multi30k/dataset/"
                + "a3d2e0d26b56f3846f66a952536ffed4e401d05a/"),
        """
        Multi30k: German and English image captions, by Elliott, Frank, Sima'an and Specia (2016).
        Please cite them. The source and its terms: https://github.com/multi30k/dataset
        raw/ is cased and untokenised; tok/ is lower-cased and Moses-tokenised. test is test2016.
        """,
        List.of(
            new File(
                "raw/train.de",
                "data/task1/raw/train.de.gz",
                2_110_398,
                "2c2b73fd2b548fbcde3a875e0a78d6ee94d498bfdee6bd3eae3945779e9ddf72"),
            new File(
                "raw/train.en",
                "data/task1/raw/train.en.gz",
                1_801_238,
                "460a15fbd157e34a7a9957ee388c1ca247fe47af3ef25fb50442af6c274e0fc6"),
            new File(
                "raw/valid.de",
                "data/task1/raw/val.de.gz",
                75_981,
                "660e09eb7e1da2f856ea13ee5ad3cf6d36b3d5b0b733c857e94c5747a3dfc660"),
            new File(
                "raw/valid.en",
                "data/task1/raw/val.en.gz",
                63_297,
                "1f2a23d992769b5b3d209b0a10dd0b77c08cceb1f20dfb97ed0aafa49d107227"),
            new File(
                "raw/test.de",
                "data/task1/raw/test_2016_flickr.de.gz",
                70_649,
                "4be6b5b3236b79c25475c6bb829800a7ce559e9ba7a1f6c2394fe4d40be46d16"),
            new File(
                "raw/test.en",
                "data/task1/raw/test_2016_flickr.en.gz",
                62_076,
                "399a4382932c1aadd3ceb9bef1008d388a64c76d4ae4e9d4728c6f4301cac182"),
            new File(
                "tok/train.de",
                "data/task1/tok/train.lc.norm.tok.de",
                2_150_008,
                "cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505"),
            new File(
                "tok/train.en",
                "data/task1/tok/train.lc.norm.tok.en",
                1_837_696,
                "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119"),
            new File(
                "tok/valid.de",
                "data/task1/tok/val.lc.norm.tok.de",
                77_273,
                "97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00"),
            new File(
                "tok/valid.en",
                "data/task1/tok/val.lc.norm.tok.en",
                64_608,
                "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec"),
            new File(
                "tok/test.de",
                "data/task1/tok/test_2016_flickr.lc.norm.tok.de",
                71_917,
                "c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4"),
            new File(
                "tok/test.en",
                "data/task1/tok/test_2016_flickr.lc.norm.tok.en",
                63_307,
                "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2")));
  }
}
