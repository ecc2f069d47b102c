package trellis.nmt.pipeline;

import trellis.pipeline.translate.TranslationRequest;

/** A line that {@link Translator#prepare} has found fit for search. */
public record Sentence(TranslationRequest request) {}
