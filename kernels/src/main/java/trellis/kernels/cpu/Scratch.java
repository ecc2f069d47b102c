package trellis.kernels.cpu;

/** One thread's working arrays, which grow as needed and keep nothing between tasks. */
final class Scratch {
  private final float[][] arrays = new float[4][0];
  private final int[][] integers = new int[3][0];

  /** The array with the given number, from 0 to 3, at least {@code length} long. */
  float[] floats(int number, int length) {
    if (arrays[number].length < length) {
      arrays[number] = new float[length];
    }
    return arrays[number];
  }

  /** The same for integers, with a number from 0 to 2. */
  int[] ints(int number, int length) {
    if (integers[number].length < length) {
      integers[number] = new int[length];
    }
    return integers[number];
  }
}
