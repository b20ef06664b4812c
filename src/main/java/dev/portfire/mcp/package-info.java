/**
 * The Model Context Protocol. Its tools only translate to the core, and word its answers for a
 * model.
 */
@NullMarked
package dev.portfire.mcp;

import org.jspecify.annotations.NullMarked;
