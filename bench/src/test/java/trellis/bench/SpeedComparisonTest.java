package trellis.bench;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.text.InputException;

/** Lines are written with single quotes, and with semicolons between them. */
class SpeedComparisonTest {
  @TempDir Path folder;

  private SpeedComparison compare(String before, String after) throws IOException {
    return new SpeedComparison(file("a.jsonl", before), file("b.jsonl", after), 3);
  }

  private Path file(String name, String lines) throws IOException {
    return Files.writeString(folder.resolve(name), lines.replace('\'', '"').replace(";", "\r\n"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          {'op':'g','forward_us':100,'both_us':200} | {'op':'g','forward_us':102,'both_us':210} | same slower | 1
          {'op':'g','forward_us':100,'forward_spread_us':6} | {'op':'g','forward_us':110,'forward_spread_us':6} | same | 0
          {'case':'t','ms':5,'spread_ms':0.1} | {'case':'t','ms':4,'spread_ms':0.1} | faster | 0
          {'case':'t','ms':5};{'case':'t','ms':6} | {'case':'t','ms':6.2} | same | 0
          {'op':'b','mean':9,'min':9,'max':9,'unit':'ms/op'} | {'op':'b','mean':7,'min':7,'max':7,'unit':'ms/op'} | faster | 0
          {'op':'b','mean':9,'min':9,'max':9,'unit':'ops/s'} | {'op':'b','mean':7,'min':7,'max':7,'unit':'ops/s'} | slower | 1
          {'op':'a','shape':[1,2],'forward_us':1} | {'op':'a','error':'out is wrong'} | broken | 1
          {'op':'a','forward_us':1};{'op':'a','causal':true,'forward_us':9} | {'op':'a','causal':false,'forward_us':1};{'op':'c','forward_us':1} | same gone new | 0
          """)
  void onlyChangesBeyondTheNoiseCount(String before, String after, String verdicts, int regressions)
      throws IOException {
    SpeedComparison found = compare(before, after);
    assertEquals(
        verdicts,
        found.rows().stream().map(row -> "" + row.get("verdict")).collect(Collectors.joining(" ")));
    assertEquals(regressions, found.regressions());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          {'op':'other','ms':1} | no benchmark in common
          {'op':'g','ms':1};op  ms | b.jsonl, line 2: this is not
          {'op':'g','ms':'fast'} | b.jsonl, line 1:
          {'op':'g','ms':1e999} | b.jsonl, line 1:
          {'op':'g','ms':1,'simulated':true} | meaningless
          [1, 2];null | has no times
          """)
  void whatCannotBeComparedIsRefused(String after, String message) {
    String found =
        assertThrows(InputException.class, () -> compare("{'op':'g','ms':1}", after)).getMessage();
    assertTrue(found.contains(message), found);
  }
}
