package trellis.kernels.testing;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.function.Executable;

/** The assertion that misuse is refused, by a message that names its cause. */
public final class Refusal {
  private Refusal() {}

  public static void refused(String cause, Executable misuse) {
    RuntimeException thrown = assertThrows(RuntimeException.class, misuse, cause);
    boolean deliberate =
        thrown instanceof IllegalArgumentException || thrown instanceof IllegalStateException;
    assertTrue(
        deliberate && thrown.getMessage().contains(cause),
        "expected '" + cause + "', but got " + thrown);
  }
}
