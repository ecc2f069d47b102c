package trellis.nmt.checkpoint;

import trellis.pipeline.corpus.Languages;
import trellis.text.Lines;
import trellis.text.Tokenizer;
import trellis.text.subword.ImportedPieces;
import trellis.text.subword.Vocabulary;

/** Whole lines go through a Hugging Face tokeniser, after the tags of their languages. */
final class ImportedCodec implements TextCodec {
  private final Vocabulary vocabulary;
  private final Languages languages;
  private final Tokenizer tokenizer;
  private final ImportedPieces pieces;
  private final LanguageTags tags;
  private final int[] sourceLead;
  private final int[] targetLead;

  ImportedCodec(Vocabulary vocabulary, Languages languages) {
    this.vocabulary = vocabulary;
    this.languages = languages;
    tokenizer = languages.tokenizer();
    pieces = vocabulary.imported().orElseThrow();
    tags = new LanguageTags(pieces);
    sourceLead = tags.sourceLead(languages.source(), languages.target());
    targetLead = tags.targetLead(languages.target());
  }

  @Override
  public Vocabulary vocabulary() {
    return vocabulary;
  }

  @Override
  public Languages languages() {
    return languages;
  }

  @Override
  public Tokenizer tokenizer() {
    return tokenizer;
  }

  @Override
  public String tagOf(String line) {
    return tags.leading(line).orElse("");
  }

  @Override
  public void requireLanguage(Source line) {
    if (tags.namesTarget() && line.lead().length == 0 && line.pieces().length > 0) {
      throw tags.missing(
          LanguageTags.UNKNOWN,
          "--target-lang, or a tag such as >>fra<< at the start of each line");
    }
  }

  @Override
  public Source encodeSource(String line) {
    String tag = tagOf(line);
    return new Source(
        tag.isEmpty() ? sourceLead : new int[] {pieces.id(tag)},
        pieces.encodeSource(line.substring(tag.length())));
  }

  @Override
  public int[] targetLead() {
    return targetLead.clone();
  }

  @Override
  public int[] encode(String text) {
    return pieces.encodeTarget(text);
  }

  @Override
  public int[] encodeWords(String text) {
    return vocabulary.encode(Lines.split(text));
  }

  @Override
  public String decode(int[] ids) {
    return String.join(" ", vocabulary.decode(ids));
  }

  @Override
  public String spelled(int[] word) {
    return String.join("", vocabulary.decode(word));
  }
}
