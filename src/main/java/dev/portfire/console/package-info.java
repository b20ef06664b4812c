/**
 * Serves the web console's files, and signs browsers in. The console itself is in src/main/console,
 * and calls nothing else but the public API.
 */
@NullMarked
package dev.portfire.console;

import org.jspecify.annotations.NullMarked;
