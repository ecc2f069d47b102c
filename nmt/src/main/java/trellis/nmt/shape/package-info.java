/** What a model is made of, whether flags or a published config.json describe it. */
package trellis.nmt.shape;
