/**
 * What is kept encrypted: paused sandboxes, snapshots and volumes. Each has a key of its own, in
 * one small file beside it and nowhere else, so deleting that file ends it.
 */
@NullMarked
package dev.portfire.storage;

import org.jspecify.annotations.NullMarked;
