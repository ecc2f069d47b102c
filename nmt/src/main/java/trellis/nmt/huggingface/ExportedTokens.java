package trellis.nmt.huggingface;

import static trellis.text.subword.ImportedPieces.NO_ROW;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import trellis.nmt.checkpoint.LanguageTags;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.search.OutputTokens;
import trellis.pipeline.corpus.Languages;
import trellis.text.pretrained.PretrainedTokenizer;
import trellis.text.pretrained.TagScheme;
import trellis.text.pretrained.TokenizerFiles;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.SpecialIds;
import trellis.text.subword.TokenizerJson;
import trellis.text.subword.Vocabulary;

/**
 * A vocabulary as an export has it.
 *
 * @param files its tokeniser's, by name
 * @param idsOfRow for each of its tokens, the ids of ours that spell it; nearly always one
 * @param padding the row of {@code <pad>}
 * @param notes what its user should know
 */
@SuppressWarnings("ArrayRecordComponent")
record ExportedTokens(
    Map<String, byte[]> files,
    List<int[]> idsOfRow,
    int[] rowOfId,
    int padding,
    List<String> notes) {
  static ExportedTokens of(TextCodec codec) {
    return codec
        .vocabulary()
        .imported()
        .map(pieces -> restored(pieces, codec))
        .orElseGet(() -> own(codec));
  }

  /** The tokeniser's files as they came, set to the run's languages. */
  private static ExportedTokens restored(ImportedPieces pieces, TextCodec codec) {
    int[] rowOfId = pieces.rowOfEachId();
    List<int[]> idsOfRow = new ArrayList<>(Collections.nCopies(pieces.rows(), new int[0]));
    IntStream.range(0, rowOfId.length)
        .filter(id -> rowOfId[id] != NO_ROW)
        .forEach(id -> idsOfRow.set(rowOfId[id], new int[] {id}));
    PretrainedTokenizer tokenizer = pieces.tokenizer();
    Map<String, byte[]> files = new HashMap<>(tokenizer.files().contents());
    Languages languages = codec.languages();
    var tags = new LanguageTags(pieces);
    List<String> notes = new ArrayList<>();
    if (tokenizer.scheme().tagsBothSides()) {
      ObjectNode settings =
          files.containsKey(TokenizerFiles.SETTINGS)
              ? (ObjectNode)
                  TokenizerFiles.parseJson(
                      TokenizerFiles.SETTINGS, files.get(TokenizerFiles.SETTINGS))
              : JsonNodeFactory.instance.objectNode();
      settings.put(
          "src_lang", tokenizer.scheme().languageOf(tags.tag(languages.source(), "--source-lang")));
      settings.put(
          "tgt_lang", tokenizer.scheme().languageOf(tags.tag(languages.target(), "--target-lang")));
      if (tokenizer.scheme() == TagScheme.M2M100) {
        // Transformers knows these ids without being told, but CTranslate2's converter does not.
        for (String tag : tokenizer.tags()) {
          settings
              .withObjectProperty("added_tokens_decoder")
              .withObjectProperty(String.valueOf(rowOfId[pieces.id(tag)]))
              .put("content", tag)
              .put("special", true);
        }
      }
      files.put(TokenizerFiles.SETTINGS, TokenizerFiles.toJson(settings));
    } else if (tokenizer.tags().size() > 1) {
      notes.add(
          "Elsewhere, start each line with " + tags.tag(languages.target(), "--target-lang") + ".");
    }
    return new ExportedTokens(
        files, idsOfRow, rowOfId, tokenizer.id(PretrainedTokenizer.PAD), notes);
  }

  private static ExportedTokens own(TextCodec codec) {
    Vocabulary vocabulary = codec.vocabulary().withoutLabels();
    var json = new TokenizerJson(vocabulary, codec.tokenized());
    Map<String, byte[]> files = new HashMap<>(json.files());
    files.put(HuggingFaceFolder.OWN_VOCABULARY, vocabulary.toBytes());
    return new ExportedTokens(
        files,
        json.idsOfRow(),
        IntStream.range(0, vocabulary.size()).toArray(),
        json.idsOfRow().size() - 1,
        List.of(
            "Its tokenizer.json is not exact: it splits some rare words and characters otherwise"
                + " than Trellis does. A run with --vocabulary sentencepiece is exported"
                + " exactly."));
  }

  int rowOf(int id) {
    return rowOfId[id];
  }

  /** The rows that Trellis never writes. */
  List<Integer> unwritten(SpecialIds ids) {
    IntStream barred = OutputTokens.of(rowOfId.length, ids).barred().stream().mapToInt(this::rowOf);
    return IntStream.concat(barred, IntStream.of(padding))
        .filter(row -> row != NO_ROW)
        .distinct()
        .boxed()
        .toList();
  }
}
