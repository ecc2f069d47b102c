package trellis.nmt.retrieval;

import java.util.Locale;
import trellis.parsing.Parsers;

/** The system that writes drafts. */
public enum DraftSystem {
  /** {@code tat} if the source language has a parser, and otherwise {@code phrase}. */
  AUTO,
  TAT,
  PHRASE;

  /** As {@code --system} takes it. */
  public String nameFor(String sourceLanguage) {
    DraftSystem system = this != AUTO ? this : Parsers.supports(sourceLanguage) ? TAT : PHRASE;
    return system.name().toLowerCase(Locale.ROOT);
  }
}
