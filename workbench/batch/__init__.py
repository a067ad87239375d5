"""Work with nobody watching: grids, git branches and schedules."""
