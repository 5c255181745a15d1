//! Files as people save them, damage, limits, and datasets that survive crashes.
