package trellis.nmt.checkpoint;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.pipeline.corpus.Languages;
import trellis.text.InputException;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

class LanguageTagsTest {
  private static final String MARIAN = ">>por<< >>pob<< >>nob<< >>nno<< >>cmn_Hans<< >>cmn_Hant<<";
  private static final String NLLB =
      "npi_Deva nob_Latn nno_Latn zho_Hans zho_Hant pbt_Arab tgl_Latn por_Latn azj_Latn";
  private static final String MADLAD =
      "<2en> <2zh> <2zh_Hant> <2fr> <2fr_CA> <2no> <2hi> <2hi_Latn>";

  private static LanguageTags tags(String model) {
    return new LanguageTags(
        switch (model) {
          case "marian" -> TinyTokenizers.marian(List.of(MARIAN.split(" ")));
          case "m2m100" -> TinyTokenizers.m2m100();
          case "nllb" -> TinyTokenizers.unigram(List.of(), List.of(NLLB.split(" ")));
          default -> TinyTokenizers.unigram(List.of(MADLAD.split(" ")), List.of());
        });
  }

  @ParameterizedTest
  @CsvSource({
    "marian, pt-BR, >>pob<<",
    "marian, pt_br, >>pob<<",
    "marian, pt, >>por<<",
    "marian, pt-PT, >>por<<",
    "marian, no, >>nob<<",
    "marian, nn, >>nno<<",
    "marian, zh-TW, >>cmn_Hant<<",
    "m2m100, nb, __no__",
    "m2m100, nb-NO, __no__",
    "m2m100, deu_Latn, __de__",
    "m2m100, fil, __tl__",
    "m2m100, iw, __he__",
    "nllb, ne, npi_Deva",
    "nllb, nb, nob_Latn",
    "nllb, ps, pbt_Arab",
    "nllb, az, azj_Latn",
    "nllb, tl, tgl_Latn",
    "nllb, pt-BR, por_Latn",
    "nllb, zh-CN, zho_Hans",
    "madlad, zh-CN, <2zh>",
    "madlad, zh-TW, <2zh_Hant>",
    "madlad, fr-CA, <2fr_CA>",
    "madlad, fr-BE, <2fr>",
    "madlad, hin, <2hi>",
    "madlad, nb, <2no>"
  })
  void findsTheTagOfACode(String model, String code, String tag) {
    assertEquals(tag, tags(model).tag(code, "--target-lang"));
  }

  @ParameterizedTest
  @CsvSource({"nllb, zh", "nllb, ne-Latn", "m2m100, nn", "marian, es", "marian, und", "madlad, !"})
  void refusesACodeWithNoOneTag(String model, String code) {
    assertThrows(InputException.class, () -> tags(model).tag(code, "--target-lang"));
  }

  @Test
  void madladsTagFollowsASpaceAndTextCannotGiveOne() {
    ImportedPieces pieces = TinyTokenizers.unigram(List.of(MADLAD.split(" ")), List.of());
    int[] ids =
        TextCodec.of(Vocabulary.of(pieces), new Languages("und", "fr", false))
            .encodeSource("<2zh>")
            .whole();
    assertEquals(
        List.of("▁", "<2fr>", "▁", "<", "2", "z", "h", ">"),
        IntStream.of(ids).mapToObj(pieces::name).toList());
  }
}
