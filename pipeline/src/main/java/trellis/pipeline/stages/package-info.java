/** The stages that all systems share: counting the corpus, parsing and scoring. */
package trellis.pipeline.stages;
