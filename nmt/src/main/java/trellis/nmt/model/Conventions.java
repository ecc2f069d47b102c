package trellis.nmt.model;

import java.util.Arrays;
import trellis.engine.HostTensor;
import trellis.engine.layers.EmbeddingTable;
import trellis.runs.Added;
import trellis.text.subword.Vocabulary;

/**
 * The details that a model inherits from the toolkit that first trained it. No flag sets them.
 *
 * @param scaledEmbedding whether embeddings are multiplied by the root of the width
 * @param embeddingNorm whether each stack normalises its embeddings, as BART's do
 * @param logitsBias whether each symbol's logit has a bias
 * @param fairseqSinusoids whether positions count from 2, and the last frequency is 1/10,000
 * @param begin the id that the decoder starts from
 */
public record Conventions(
    @Added(before = "true") boolean scaledEmbedding,
    @Added(before = "false") boolean embeddingNorm,
    @Added(before = "false") boolean logitsBias,
    @Added(before = "false") boolean fairseqSinusoids,
    @Added(before = "1") int begin) {
  /** Those of the models that Trellis trains from nothing. */
  public static final Conventions OWN = new Conventions(true, false, false, false, Vocabulary.BOS);

  /** Where fairseq's models have their first position. */
  public static final int FAIRSEQ_OFFSET = 2;

  /** The sinusoids of every position. */
  public HostTensor sinusoids(int width) {
    int rows = Transformer.MAX_POSITIONS;
    if (!fairseqSinusoids) {
      return EmbeddingTable.sinusoids(rows, width, width / 2);
    }
    float[] all = EmbeddingTable.sinusoids(FAIRSEQ_OFFSET + rows, width, width / 2 - 1).values();
    return new HostTensor(rows, width, Arrays.copyOfRange(all, FAIRSEQ_OFFSET * width, all.length));
  }
}
