/** Predicting soft templates, and choosing those that training sees. */
package trellis.nmt.templates;
