/** What every translation system offers, and what it is given to work with. */
package trellis.pipeline;
