/** HTTP with limits: connections, bodies and deadlines. It knows nothing of translation. */
package trellis.server.http;
