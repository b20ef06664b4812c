/** The database: transactions and migrations. Each table's SQL lives with its owner. */
@NullMarked
package dev.portfire.store;

import org.jspecify.annotations.NullMarked;
