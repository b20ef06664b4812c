/**
 * Root file systems as data: layers, the tree that they add up to, and the erofs image of a tree.
 *
 * <p>No name from a layer is ever a path on the host, and nothing is unpacked there. Names, targets
 * and attributes' names are <em>raw</em>: strings with one character for each byte.
 */
@NullMarked
package dev.portfire.image;

import org.jspecify.annotations.NullMarked;
