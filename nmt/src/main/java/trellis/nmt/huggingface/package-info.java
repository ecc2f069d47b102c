/** Hugging Face folders, in and out: their settings, their weights' files and their names. */
package trellis.nmt.huggingface;
