/**
 * Whole files. A format's filter finds the text and its inline markup, and notes which stretch of
 * the file each translation replaces. The rest is copied, so it cannot change.
 */
package trellis.documents;
