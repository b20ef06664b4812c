package dev.portfire.gate;

import dev.portfire.model.Patience;

/** What all the connections of one run share. */
record Parts(
    Egress egress,
    Journal journal,
    Meter meter,
    Dialer dialer,
    Authority authority,
    Keyring keyring,
    Waiting waiting,
    Turns turns,
    Patience patience) {}
