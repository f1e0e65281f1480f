-- A tally's cost now leaves out assumed prices, so the runs that have one (its 15th count) are counted again.

UPDATE streams SET stale = true WHERE id IN (SELECT id FROM tallies WHERE counts[15] > 0);
