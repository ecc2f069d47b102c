package trellis.runs;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a record's component that released runs do not store. They read as having {@link #before},
 * whatever the default becomes. That value is never written, so their settings and their stages'
 * keys stay as they were.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface Added {
  /** The value that gives the old behaviour: a string or an enum's name as it is, or else JSON. */
  String before();
}
