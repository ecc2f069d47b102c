/**
 * The neural systems as Java programs and commands see them: settings, training and translating.
 */
package trellis.nmt.pipeline;
