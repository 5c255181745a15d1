//! Each analysis on a profile small enough to work out on paper.
