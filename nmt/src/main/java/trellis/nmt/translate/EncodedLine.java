package trellis.nmt.translate;

import org.jspecify.annotations.Nullable;
import trellis.nmt.checkpoint.TextCodec;
import trellis.pipeline.translate.Sentence;

/**
 * A request as ids.
 *
 * @param source null if it is blank
 * @param complete whether the output must end with the prefix
 */
@SuppressWarnings("ArrayRecordComponent")
record EncodedLine(
    TextCodec.@Nullable Source source,
    int @Nullable [] template,
    int[] prefix,
    boolean complete,
    Sentence request) {}
