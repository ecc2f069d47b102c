/** What is shown of runs: the HTML report, and the table that compares them. */
package trellis.report;
