package trellis.kernels.cpu.matmul;

import org.jspecify.annotations.Nullable;
import trellis.kernels.cpu.runtime.Workers;
import trellis.kernels.cpu.vector.Floats;
import trellis.kernels.cpu.vector.Scratch;
import trellis.kernels.cpu.vector.Simd;
import trellis.kernels.cpu.vector.Spans;

/**
 * One matrix product, {@code c = start + a b}, cut into blocks for the caches and the threads.
 *
 * <p>A block of B's panels stays in the second-level cache while strips of A pass over it. Each
 * element of c adds its terms one by one in order of depth, so no cut changes a bit, and a row's
 * result does not depend on the other rows.
 */
final class Product {
  /** Half of the second-level cache that processors of each vector width usually have. */
  private static final int BLOCK_FLOATS = (Simd.LANES == 16 ? 128 : 64) * 1024;

  /** Balances passes over A against passes over c. Passes over a transposed A cost more. */
  private static final int BLOCK_DEPTH = 512;

  private static final int TRANSPOSED_BLOCK_DEPTH = 256;

  /** Rows of a transposed A that lie this far apart would collide in the caches, so are copied. */
  private static final int FAR_STRIDE = 512;

  /** Whole strips, and an odd number of cache lines. */
  private static final int COPY_STRIDE = 40 * Tile.ROWS;

  /** A block's depth, and an odd number of cache lines. */
  private static final int TURNED_STRIDE = TRANSPOSED_BLOCK_DEPTH + 16;

  private static final float[] ZEROS = new float[Tile.COLUMNS];

  private final Floats a;
  private final Floats b;
  private final Floats c;
  private final boolean transposeA;
  private final int depth;
  private float @Nullable [] packedB;
  private @Nullable Floats start;
  private @Nullable Floats signs;
  private @Nullable Floats rowSums;

  Product(Floats a, boolean transposeA, Floats b, Floats c) {
    this.a = a;
    this.b = b;
    this.c = c;
    this.transposeA = transposeA;
    depth = transposeA ? a.rows() : a.columns();
  }

  /** A product whose B is packed already. */
  static Product byPanels(Floats a, float[] panels, Floats c) {
    Product product = new Product(a, false, new Floats(ZEROS, 0, 0, 0, 0), c);
    product.packedB = panels;
    return product;
  }

  /** Starts from a matrix, which may be c, instead of zero. */
  Product plus(@Nullable Floats matrix) {
    start = matrix;
    return this;
  }

  /** Clears the result wherever a matrix, which may be c, is not positive. */
  Product rectifiedBy(@Nullable Floats matrix) {
    signs = matrix;
    return this;
  }

  /** Also adds the sum of each row of the transposed A to a vector. */
  Product addingRowSumsTo(@Nullable Floats vector) {
    rowSums = vector;
    return this;
  }

  void run(Workers workers) {
    int strips = Math.ceilDiv(c.rows(), Tile.ROWS);
    int panels = Panels.count(c.columns());
    if (strips == 0 || panels == 0) {
      return;
    }
    long cost = (long) strips * Tile.ROWS * c.columns() * depth / 8;
    // Each piece packs its own operands unless B is packed already, so then pieces are few.
    int pieces =
        Math.min(workers.pieces(cost), packedB == null ? workers.threads() : Integer.MAX_VALUE);
    int across =
        Math.clamp(
            Math.round(Math.sqrt((double) pieces * c.columns() / c.rows())),
            1,
            Math.min(pieces, panels));
    int down = Math.clamp(pieces / across, 1, strips);
    workers.split(
        across * down,
        cost,
        (first, end, scratch) -> {
          for (int piece = first; piece < end; piece++) {
            int i = piece % down;
            int j = piece / down;
            piece(
                cut(i, down, strips, Tile.ROWS, c.rows()),
                cut(i + 1, down, strips, Tile.ROWS, c.rows()),
                cut(j, across, panels, Tile.COLUMNS, c.columns()),
                cut(j + 1, across, panels, Tile.COLUMNS, c.columns()),
                scratch);
          }
        });
  }

  private static int cut(int part, int parts, int units, int unitSize, int size) {
    return (int) Math.min(size, (long) units * part / parts * unitSize);
  }

  private void piece(int firstRow, int endRow, int firstColumn, int endColumn, Scratch scratch) {
    int blockDepth = Math.clamp(depth, 1, transposeA ? TRANSPOSED_BLOCK_DEPTH : BLOCK_DEPTH);
    int blockColumns = BLOCK_FLOATS / blockDepth / Tile.COLUMNS * Tile.COLUMNS;
    for (int column = firstColumn; column < endColumn; column += blockColumns) {
      int columns = Math.min(blockColumns, endColumn - column);
      for (int k = 0; k == 0 || k < depth; k += blockDepth) {
        Block block = new Block(k, Math.min(blockDepth, depth - k), column, columns, scratch);
        if (transposeA) {
          block.multiplyTransposed(firstRow, endRow);
        } else {
          block.multiply(firstRow, endRow, a.data(), a.at(firstRow) + k, a.stride(), 1);
        }
      }
    }
  }

  /**
   * Transposes [depth, n], eight rows at a time so that each line of the copy is fetched less
   * often.
   */
  private static void transpose(float[] x, int at, int stride, int depth, int n, float[] to) {
    for (int k = 0; k < depth; k += 8) {
      int row0 = at + k * stride;
      int row1 = at + Math.min(k + 1, depth - 1) * stride;
      int row2 = at + Math.min(k + 2, depth - 1) * stride;
      int row3 = at + Math.min(k + 3, depth - 1) * stride;
      int row4 = at + Math.min(k + 4, depth - 1) * stride;
      int row5 = at + Math.min(k + 5, depth - 1) * stride;
      int row6 = at + Math.min(k + 6, depth - 1) * stride;
      int row7 = at + Math.min(k + 7, depth - 1) * stride;
      for (int i = 0; i < n; i++) {
        to[i * TURNED_STRIDE + k] = x[row0 + i];
        to[i * TURNED_STRIDE + k + 1] = x[row1 + i];
        to[i * TURNED_STRIDE + k + 2] = x[row2 + i];
        to[i * TURNED_STRIDE + k + 3] = x[row3 + i];
        to[i * TURNED_STRIDE + k + 4] = x[row4 + i];
        to[i * TURNED_STRIDE + k + 5] = x[row5 + i];
        to[i * TURNED_STRIDE + k + 6] = x[row6 + i];
        to[i * TURNED_STRIDE + k + 7] = x[row7 + i];
      }
    }
  }

  /** Some depth of some columns of B, packed. */
  private final class Block {
    private final int firstK;
    private final int length;
    private final int firstColumn;
    private final int columns;
    private final Scratch scratch;
    private final float[] panels;
    private final int panelsAt;
    private final int panelDepth;

    Block(int firstK, int length, int firstColumn, int columns, Scratch scratch) {
      this.firstK = firstK;
      this.length = length;
      this.firstColumn = firstColumn;
      this.columns = columns;
      this.scratch = scratch;
      if (packedB != null) {
        panels = packedB;
        panelsAt = firstColumn * depth + firstK * Tile.COLUMNS;
        panelDepth = depth;
      } else {
        panels = scratch.floats(0, BLOCK_FLOATS);
        panelsAt = 0;
        panelDepth = length;
        Floats block =
            new Floats(b.data(), b.at(firstK) + firstColumn, length, columns, b.stride());
        Panels.pack(block, 0, length, panels);
      }
    }

    void multiplyTransposed(int firstRow, int endRow) {
      for (int row = firstRow; row < endRow; row += COPY_STRIDE) {
        int rows = Math.min(COPY_STRIDE, endRow - row);
        float[] left = a.data();
        int leftAt = a.at(firstK) + row;
        int step = a.stride();
        if (step >= FAR_STRIDE && Tile.TAKES_ANY_STEP) {
          left = scratch.floats(1, length * COPY_STRIDE);
          for (int k = 0; k < length; k++) {
            Spans.copy(a.data(), leftAt + k * step, left, k * COPY_STRIDE, rows);
          }
          leftAt = 0;
          step = COPY_STRIDE;
        }
        if (Tile.TAKES_ANY_STEP) {
          multiply(row, row + rows, left, leftAt, 1, step);
        } else {
          float[] turned = scratch.floats(1, COPY_STRIDE * TURNED_STRIDE);
          transpose(left, leftAt, step, length, rows, turned);
          multiply(row, row + rows, turned, 0, TURNED_STRIDE, 1);
        }
        if (rowSums != null && firstColumn == 0) {
          Spans.addRows(left, leftAt, step, length, rowSums.data(), rowSums.offset() + row, rows);
        }
      }
    }

    void multiply(int firstRow, int endRow, float[] left, int leftAt, int stride, int step) {
      for (int row = firstRow; row < endRow; row += Tile.ROWS) {
        int rows = Math.min(Tile.ROWS, endRow - row);
        strip(row, rows, left, leftAt + (row - firstRow) * stride, stride, step);
        if (signs != null && firstK + length == depth) {
          for (int r = row; r < row + rows; r++) {
            Spans.rectify(
                signs.data(), signs.at(r) + firstColumn, c.data(), c.at(r) + firstColumn, columns);
          }
        }
      }
    }

    private void strip(int row, int rows, float[] left, int leftAt, int stride, int step) {
      Floats from = firstK > 0 ? c : start;
      float[] fromData = from == null ? ZEROS : from.data();
      int fromStride = from == null ? 0 : from.stride();
      for (int j = 0; j < columns; j += Tile.COLUMNS) {
        int panelAt = panelsAt + j * panelDepth;
        int fromAt = from == null ? 0 : from.at(row) + firstColumn + j;
        int cAt = c.at(row) + firstColumn + j;
        int n = columns - j;
        if (n >= Tile.COLUMNS) {
          Tile.multiply(
              rows,
              length,
              left,
              leftAt,
              stride,
              step,
              panels,
              panelAt,
              fromData,
              fromAt,
              fromStride,
              c.data(),
              cAt,
              c.stride());
        } else {
          float[] edge = scratch.floats(2, Tile.ROWS * Tile.COLUMNS);
          for (int r = 0; r < rows; r++) {
            Spans.copy(fromData, fromAt + r * fromStride, edge, r * Tile.COLUMNS, n);
          }
          Tile.multiply(
              rows,
              length,
              left,
              leftAt,
              stride,
              step,
              panels,
              panelAt,
              edge,
              0,
              Tile.COLUMNS,
              edge,
              0,
              Tile.COLUMNS);
          for (int r = 0; r < rows; r++) {
            Spans.copy(edge, r * Tile.COLUMNS, c.data(), cAt + r * c.stride(), n);
          }
        }
      }
    }
  }
}
