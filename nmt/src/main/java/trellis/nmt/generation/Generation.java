package trellis.nmt.generation;

/**
 * What a language model wrote after a prompt.
 *
 * @param tokens how many it wrote, without the end token
 * @param logProbability natural, of those tokens and an end token after them
 * @param score what outputs are ranked by
 * @param ended whether the model ended it, and not the limit
 */
public record Generation(
    String text, int tokens, double logProbability, double score, boolean ended) {}
