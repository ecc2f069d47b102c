package trellis.nmt.translate;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.pipeline.translate.Sentence;

/**
 * A request as ids.
 *
 * @param parts in which it is translated: none if it is blank, and several if it is long
 * @param complete whether the output must end with the prefix
 */
@SuppressWarnings("ArrayRecordComponent")
record EncodedLine(
    List<TextCodec.Source> parts,
    int @Nullable [] template,
    int[] prefix,
    boolean complete,
    Sentence request) {}
