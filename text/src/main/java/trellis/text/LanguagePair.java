package trellis.text;

/** The two languages that are wanted of a file. */
record LanguagePair(String source, String target) {}
