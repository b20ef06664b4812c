/**
 * This host among others that share its database and its bucket.
 *
 * <p>A host works under a lease, which it renews every second. Without a renewal it takes no calls
 * after a third of the lease, and stops its work after two thirds. Only when all of it has run out
 * does another host remove it, and then whatever names it is lost. The database alone says who has
 * what: hosts never ask each other, and only pass clients' calls on.
 */
@NullMarked
package dev.portfire.fleet;

import org.jspecify.annotations.NullMarked;
