/**
 * A leased VM at work: for one run, or as a sandbox that lasts.
 *
 * <p>A sandbox changes state only in its {@link Life}'s turn, and its row is written before the
 * change shows. A VM is kept past the daemon before a row names it, and a stored image is on the
 * disk before one does. So after a crash each row names something whole, and what no row names is
 * removed.
 *
 * <p>Locks: a parent's turn, then its forks' turns, then any monitor.
 */
@NullMarked
package dev.portfire.sandbox;

import org.jspecify.annotations.NullMarked;
