package trellis.nmt.translate;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import trellis.nmt.checkpoint.TextCodec;
import trellis.nmt.data.Example;
import trellis.nmt.decoding.CopyShares;
import trellis.nmt.decoding.PairScorer;
import trellis.nmt.model.Transformer;
import trellis.nmt.shape.ModelShape;
import trellis.pipeline.results.RunResults.GatedWord;

/** Tells how far each word of an output leant on the template, and whether it was copied. */
record WordOrigins(Transformer model, TextCodec codec) {
  private static final double COPIED_GAIN = Math.log(2);

  /** No words if the line is too long to be taken whole. */
  List<GatedWord> of(String source, int[] template, String output) {
    var example =
        new Example(codec.encodeSource(source).whole(), template, codec.encodeTarget(output));
    if (Stream.of(example.source(), example.template(), example.target())
        .anyMatch(ids -> ids.length >= ModelShape.OWN_POSITIONS)) {
      return List.of();
    }
    double[] betas = PairScorer.score(model, List.of(example), true).getFirst().betas();
    double[] gains =
        model.shape().copies() ? CopyShares.gains(model, example, true) : new double[betas.length];
    Set<String> given =
        Stream.concat(
                codec.tokenizer().tokenize(source).stream(),
                codec.decodeTemplate(template).words().stream())
            .map(codec::inTemplate)
            .collect(Collectors.toSet());
    List<GatedWord> words = new ArrayList<>();
    int piece = codec.targetLead().length;
    for (int[] ids : codec.vocabulary().words(codec.encode(output))) {
      int end = piece + ids.length;
      String word = codec.tokenized() ? codec.decode(ids) : codec.spelled(ids);
      words.add(
          new GatedWord(
              word,
              Arrays.stream(betas, piece, end).average().orElse(1),
              given.contains(word) && Arrays.stream(gains, piece, end).sum() >= COPIED_GAIN));
      piece = end;
    }
    return words;
  }
}
