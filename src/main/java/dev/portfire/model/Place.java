package dev.portfire.model;

/** Another host of the fleet: its lease, and where it listens to its peers. */
public record Place(String lease, String host, int port) {}
