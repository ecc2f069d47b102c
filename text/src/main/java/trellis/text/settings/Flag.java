package trellis.text.settings;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a component of a settings record a flag of the command, and a line of a settings file. The
 * record's constructor passes its components to {@link Ranges#check}.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface Flag {
  /** Such as {@code --max-update}. */
  String name();

  /** What stands for the value in the help, if the type does not tell. */
  String label() default "";

  /** A sentence. The help adds the systems that take the flag, and its default. */
  String help();

  /** How many values may follow the name of a list's flag, such as {@code 1..2}. */
  String arity() default "1";

  /** The least value. */
  double min() default Double.NEGATIVE_INFINITY;

  /** The greatest value. */
  double max() default Double.POSITIVE_INFINITY;

  /** A lower bound that is itself refused. */
  double above() default Double.NaN;

  /** An upper bound that is itself refused. */
  double below() default Double.NaN;

  /** The one system that takes the flag, of those that have this record. */
  String only() default "";

  /** Whether a run that has begun training may resume with another value. */
  boolean adjustable() default false;

  /** False for a flag that only {@code translate} has, in a record that {@code train} has too. */
  boolean inTraining() default true;
}
