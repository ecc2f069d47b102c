package trellis.text.pretrained;

import java.util.regex.Pattern;

/** How a multilingual tokeniser spells the tags of its languages. */
public enum TagScheme {
  MARIAN(">>(.+)<<"),
  M2M100("__([a-z]{2,3})__"),
  NLLB("([a-z]{3}_[A-Z][a-z]{3})"),
  MADLAD("<2([a-z][\\w-]+)>"),
  NONE("(?!)()");

  private final Pattern tag;

  TagScheme(String tag) {
    this.tag = Pattern.compile(tag);
  }

  /** Whether a token names a language. */
  public boolean isTag(String token) {
    return token.length() > 4
        && (token.charAt(0) == '>' || token.charAt(0) == '<' || token.indexOf('_') >= 0)
        && tag.matcher(token).matches();
  }

  /** The language in a tag. */
  public String languageOf(String token) {
    return tag.matcher(token).replaceFirst("$1");
  }

  /** Whether a source starts with the tag of its own language, and an output with the target's. */
  public boolean tagsBothSides() {
    return this == M2M100 || this == NLLB;
  }
}
