package trellis.kernels;

import java.util.List;

/**
 * Where sequences lie among a matrix's rows. The bounds live on the device, so that captured work
 * serves any batch. A sequence may be empty.
 *
 * @param starts I32 [1, count]: each one's first row
 * @param ends I32 [1, count]: the row after each one's last
 * @param maxLength no sequence is longer. Most may be far shorter
 */
public record Sequences(Matrix starts, Matrix ends, int maxLength) {
  public Sequences {
    for (Matrix bounds : List.of(starts, ends)) {
      if (bounds.type() != DataType.I32
          || bounds.rows() != 1
          || bounds.columns() != starts.columns()) {
        throw new IllegalArgumentException(
            "starts and ends must both be I32[1, count], but are " + starts + " and " + ends);
      }
    }
    if (maxLength < 0) {
      throw new IllegalArgumentException("maxLength cannot be " + maxLength);
    }
  }

  /** Sequences that follow each other from row 0, given I32 [1, count + 1] offsets. */
  public static Sequences packed(Matrix offsets, int maxLength) {
    int count = offsets.columns() - 1;
    return new Sequences(offsets.columns(0, count), offsets.columns(1, count), maxLength);
  }

  public int count() {
    return starts.columns();
  }
}
