/** A leased VM at work: its files, and its processes. */
@NullMarked
package dev.portfire.sandbox;

import org.jspecify.annotations.NullMarked;
