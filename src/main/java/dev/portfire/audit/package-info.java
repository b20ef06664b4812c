/**
 * What happened, in a log that shows tampering. Each entry's hash covers the one before it, and
 * signed checkpoints outside the database vouch for where the chain begins and ends.
 */
@NullMarked
package dev.portfire.audit;

import org.jspecify.annotations.NullMarked;
