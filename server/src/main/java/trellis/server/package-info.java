/** Serves models to other programs and to a browser. */
package trellis.server;
