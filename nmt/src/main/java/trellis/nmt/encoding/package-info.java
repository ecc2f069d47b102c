/** The stages that take a corpus to trees and ids. */
package trellis.nmt.encoding;
