/**
 * What is laid on a task inside its VM, and what is learnt of it there: profiles, traces, anomalies
 * and receipts. All of it is defence in depth. What a guest reports is bounded before it is kept.
 */
@NullMarked
package dev.portfire.watch;

import org.jspecify.annotations.NullMarked;
