/** The words that every layer shares: limits, errors, ids, and a few small tools. */
@NullMarked
package dev.portfire.model;

import org.jspecify.annotations.NullMarked;
