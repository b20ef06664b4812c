/**
 * A run: one process in a fresh sandbox, from request to verdict. Whatever the program does is a
 * result. Exceptions are for bad requests and for our own failures.
 */
@NullMarked
package dev.portfire.run;

import org.jspecify.annotations.NullMarked;
