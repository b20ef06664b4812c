/** Ready VMs and their snapshots. A VM that has been leased is never handed out again. */
@NullMarked
package dev.portfire.pool;

import org.jspecify.annotations.NullMarked;
