/** The neural systems as the command line sees them: their flags, and what those plan or open. */
package trellis.nmt.systems;
