/** How a setting is declared: its flag, its help and its range, beside its value. */
package trellis.text.settings;
