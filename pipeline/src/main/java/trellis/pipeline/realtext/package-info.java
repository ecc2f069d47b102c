/** What any system needs around it for real text: sentences, protected stretches and capitals. */
package trellis.pipeline.realtext;
