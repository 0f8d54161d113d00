//! A compiler and simulator for exposed-datapath VLIW tiles.
